import { setMaxListeners } from 'node:events';
import { hasCode, messageOf, onAbort, PodwrightError } from '@podwright/contracts';
import type { Clock, HttpGetAction, ProbeTarget } from '@podwright/contracts';
import type { Attempt } from '../scheduling/attempt';
import { Fault } from '../wire/fault';
import { buildRequest, KUBE_VERSION, type Request } from '../wire/request';
import { get } from './http';
import { addressOf, UNVERIFIED } from './reach';

/** A hook has no timeout of its own: only its signal ends the wait. */
export async function callHook(
  action: HttpGetAction,
  { target, clock, signal }: { target: ProbeTarget; clock: Clock; signal: AbortSignal },
): Promise<{ fellBackToHttp: boolean }> {
  signal.throwIfAborted();
  const over = new AbortController();
  const attempt: Attempt = { clock, defer: (release) => void onAbort(over.signal, release) };
  // Each redirect defers the closing of its own connection.
  setMaxListeners(0, over.signal);
  const aborted = new Promise<never>((_, reject) =>
    attempt.defer(onAbort(signal, () => reject(signal.reason as Error))),
  );
  const options = { reach: { target, timeoutMs: Infinity, tls: UNVERIFIED }, wantsBody: () => false };
  const send = (request: Request): Promise<unknown> => Promise.race([aborted, get(attempt, request, options)]);

  try {
    const request = buildRequest(action, addressOf(action, target), `kube-lifecycle/${KUBE_VERSION}`);
    try {
      await send(request);
      return { fellBackToHttp: false };
    } catch (error) {
      if (!request.secure || !wasAnsweredInPlaintext(error)) throw error;
      const headers = request.headers.filter(([name]) => name.toLowerCase() !== 'authorization');
      await send({ ...request, secure: false, headers });
      return { fellBackToHttp: true };
    }
  } catch (error) {
    signal.throwIfAborted();
    throw new PodwrightError('operation-failed', `GET ${action.path ?? '/'}: ${messageOf(error)}`, { cause: error });
  } finally {
    over.abort();
  }
}

// Which of the two it is depends on the version of OpenSSL.
function wasAnsweredInPlaintext(error: unknown): boolean {
  return (
    error instanceof Fault && hasCode(error.cause, 'ERR_SSL_WRONG_VERSION_NUMBER', 'ERR_SSL_PACKET_LENGTH_TOO_LONG')
  );
}
