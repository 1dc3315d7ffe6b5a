import type { Context } from './context';

// npm, npx and sudo pass on a signal that their child has had from the terminal already.
const ECHO_MS = 200;

/** Resolves at the first request to stop that no earlier call has taken, after calling `announce`. */
type NextInterrupt = (announce?: (cause: NodeJS.Signals) => void) => Promise<NodeJS.Signals>;

/** Takes over the requests to stop. With `ignoreEcho`, one that closely follows another does not count. */
export function interrupts(context: Context, { ignoreEcho }: { ignoreEcho: boolean }): NextInterrupt {
  const waiting: ((cause: NodeJS.Signals) => void)[] = [];
  let lastAt: number | undefined;
  context.onInterrupt((cause) => {
    const now = context.clock.monotonic();
    if (lastAt !== undefined) {
      if (ignoreEcho && now - lastAt < ECHO_MS) return;
      // These begin a stop, but never shorten one.
      if (cause === 'SIGPIPE' || cause === 'SIGHUP') return;
    }
    lastAt = now;
    waiting.shift()?.(cause);
  });
  return (announce) =>
    new Promise((resolve) =>
      waiting.push((cause) => {
        announce?.(cause);
        resolve(cause);
      }),
    );
}
