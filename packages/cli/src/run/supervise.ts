import type { Agent } from '@podwright/agent';
import type { Log } from '@podwright/contracts';
import { EXIT, type Context } from '../context';
import type { ManifestSource } from './manifest-source';

export interface Supervision {
  agent: Agent;
  /** The run is over when its pods, and any others that have come, are finished. With none, only a signal ends it. */
  source: ManifestSource;
  /** Resolves once all that has happened is reported. */
  settled: () => Promise<void>;
  log: Log;
}

// npm and npx pass a terminal's Ctrl-C on to their child, which has had it from the terminal already.
const ECHO_MS = 200;

/** Runs the agent until its pods have ended or the user stops them, and resolves to the exit code. */
export async function supervise({ agent, source, settled, log }: Supervision, context: Context): Promise<number> {
  const { graceful, hurried, abandoned } = interrupts(context, log);
  const unfinished = new Set(source.pods.map(({ metadata }) => metadata.uid));
  let stopping = false;
  let failed = false;
  const finished = new Promise<void>((resolve) => {
    const done = (uid: string): void => {
      if (unfinished.delete(uid) && unfinished.size === 0 && source.pods.length > 0) resolve();
    };
    agent.pods.follow({
      changed({ pod, stage }) {
        // A container that is told to stop may well exit with an error.
        if (pod.status.phase === 'Failed' && !stopping) failed = true;
        if (stage === 'finished') done(pod.metadata.uid);
        else unfinished.add(pod.metadata.uid);
      },
      removed: ({ pod }) => done(pod.metadata.uid),
    });
  });

  await agent.start();
  // The logs of pods that ended by themselves are read to their end before the containers are removed.
  await Promise.race([finished.then(settled), graceful]);
  stopping = true;
  source.deletePods();
  const ended = Promise.race([agent.terminatePods(), hurried.then(() => agent.terminatePods({ graceSeconds: 0 }))]);
  const gaveUp = await Promise.race([
    ended
      .then(settled)
      .then(() => agent.stop())
      .then(() => false),
    abandoned.then(() => true),
  ]);
  return failed || gaveUp ? EXIT.failed : EXIT.ok;
}

/** Each request to stop goes one step further than the last. */
function interrupts(context: Context, log: Log): Record<'graceful' | 'hurried' | 'abandoned', Promise<void>> {
  const { clock, out, err } = context;
  const steps: (() => void)[] = [];
  const step = (message: string): Promise<void> =>
    new Promise((resolve) => steps.push(() => resolve(log.info(message))));
  let lastAt: number | undefined;
  context.onInterrupt((cause) => {
    const isEcho = (out.interactive || err.interactive) && clock.monotonic() - (lastAt ?? -Infinity) < ECHO_MS;
    // A reader that leaves, or a terminal that closes, does not ask for haste.
    if (isEcho || (lastAt !== undefined && (cause === 'SIGPIPE' || cause === 'SIGHUP'))) return;
    lastAt = clock.monotonic();
    steps.shift()?.();
  });
  return {
    graceful: step('Stopping the pods. Ctrl-C again cuts their grace period short'),
    hurried: step('Cutting the grace period short. Ctrl-C again leaves at once'),
    abandoned: step('Leaving. The next podwright run removes what is left'),
  };
}
