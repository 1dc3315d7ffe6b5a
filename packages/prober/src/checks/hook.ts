import { hasCode, messageOf, onAbort, PodwrightError, retryDelay, sleep } from '@podwright/contracts';
import type { Clock, HttpGetAction, ProbeTarget } from '@podwright/contracts';
import type { Attempt } from '../scheduling/attempt';
import { ProbeError } from '../wire/probe-error';
import { buildRequest, KUBE_VERSION, type Request } from '../wire/request';
import type { Resolver } from '../wire/resolver';
import { addressOf, UNVERIFIED } from './context';
import { createSender } from './http';

export interface HookOptions {
  target: ProbeTarget;
  clock: Clock;
  resolver: Resolver;
  signal: AbortSignal;
  onShortage: (message: string) => void;
}

const MAX_RETRY_DELAY_MS = 1000;

/** A hook has no timeout of its own: only its signal ends the wait. */
export async function callHook(action: HttpGetAction, options: HookOptions): Promise<{ fellBackToHttp: boolean }> {
  const { target, signal } = options;
  signal.throwIfAborted();
  try {
    const request = buildRequest(action, addressOf(action, target), `kube-lifecycle/${KUBE_VERSION}`);
    try {
      await sendWhenAble(request, options);
      return { fellBackToHttp: false };
    } catch (error) {
      if (!request.secure || !wasAnsweredInPlaintext(error)) throw error;
      const headers = request.headers.filter(([name]) => name.toLowerCase() !== 'authorization');
      await sendWhenAble({ ...request, secure: false, headers }, options);
      return { fellBackToHttp: true };
    }
  } catch (error) {
    signal.throwIfAborted();
    throw new PodwrightError('operation-failed', `GET ${action.path ?? '/'}: ${messageOf(error)}`, { cause: error });
  }
}

/** A failed postStart hook gets its container killed, so the agent's own lack of resources is waited out. */
async function sendWhenAble(request: Request, options: HookOptions): Promise<void> {
  for (let failures = 1; ; failures += 1) {
    try {
      return await send(request, options);
    } catch (error) {
      if (!(error instanceof ProbeError) || error.reason !== 'no-resources') throw error;
      options.onShortage(error.message);
      await sleep(options.clock, retryDelay(failures, MAX_RETRY_DELAY_MS), options.signal);
    }
  }
}

async function send(request: Request, { target, clock, resolver, signal }: HookOptions): Promise<void> {
  const over = new AbortController();
  const attempt: Attempt = { clock, resolver, defer: (release) => void onAbort(over.signal, release), endWithin() {} };
  const aborted = new Promise<never>((_, reject) =>
    attempt.defer(onAbort(signal, () => reject(signal.reason as Error))),
  );
  const sender = createSender(
    request,
    { target, timeoutMs: Infinity, tls: UNVERIFIED },
    {
      bodyBytes: () => 0,
      onReply() {},
      onError(error) {
        throw error;
      },
    },
  );
  await Promise.race([aborted, sender(attempt)]).finally(() => over.abort());
}

// Which of the two it is depends on the version of OpenSSL.
function wasAnsweredInPlaintext(error: unknown): boolean {
  return (
    error instanceof ProbeError &&
    hasCode(error.cause, 'ERR_SSL_WRONG_VERSION_NUMBER', 'ERR_SSL_PACKET_LENGTH_TOO_LONG')
  );
}
