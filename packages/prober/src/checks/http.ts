import type { Socket } from 'node:net';
import type { ProbeAction, ProbeOutcome } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import type { Attempt, Check } from '../scheduling/attempt';
import { dial, secure } from '../wire/dial';
import { Fault, toFault } from '../wire/fault';
import { getOverHttp1 } from '../wire/http1';
import { getOverHttp2 } from '../wire/http2';
import { buildRequest, KUBE_VERSION, localRedirect, urlOf } from '../wire/request';
import type { Reply, ReplyHead, Request, WantsBody } from '../wire/request';
import { addressOf, destinationOf, type Reach } from './reach';

const MAX_REQUESTS = 10;

const isAcceptable = (status: number): boolean => status >= 200 && status < 400;

export function httpCheck(action: NonNullable<ProbeAction['httpGet']>, reach: Reach): Check {
  const request = buildRequest(action, addressOf(action, reach.target), `kube-probe/${KUBE_VERSION}`);
  const within = formatDuration(reach.timeoutMs);
  const failure = ({ reason, message }: Pick<Fault, 'reason' | 'message'>): ProbeOutcome => ({
    status: 'failure',
    reason,
    output: `Get "${urlOf(request)}": ${message}`,
  });
  const bodyIsLate: ProbeOutcome = {
    status: 'error',
    reason: 'timeout',
    output: `timeout: the body did not end within ${within}`,
  };

  return {
    limitMs: reach.timeoutMs,
    late: failure({ reason: 'timeout', message: `timeout: no answer within ${within}` }),
    run(attempt) {
      // A bad status is a failure whatever becomes of its body, so that is not read.
      const wantsBody: WantsBody = ({ status }) => {
        attempt.late = bodyIsLate;
        return isAcceptable(status);
      };
      const options = { reach, wantsBody, cleartextHttp2: action.protocol === 'HTTP2' };
      return get(attempt, request, options).then(judge, (error) => failure(toFault(error)));
    },
  };
}

function judge({ status, body, broken }: Reply): ProbeOutcome {
  if (!isAcceptable(status)) {
    return { status: 'failure', reason: 'status', output: `HTTP probe failed with statuscode: ${status}` };
  }
  if (broken) return { status: 'error', reason: broken.reason, output: `reading the body: ${broken.message}` };
  if (status < 300) return { status: 'success', reason: 'ok', output: body };
  return { status: 'warning', reason: 'redirect', output: `Probe terminated redirects, Response body: ${body}` };
}

/** Gives the last reply, after redirects to the same host. No other host is ever dialled. */
export async function get(
  attempt: Attempt,
  first: Request,
  { reach, wantsBody, cleartextHttp2 }: { reach: Reach; wantsBody: WantsBody; cleartextHttp2?: boolean },
): Promise<Reply> {
  let request = first;
  const wanted = (head: ReplyHead): boolean => !leadsOn(request, head) && wantsBody(head);

  for (let sent = 0; sent < MAX_REQUESTS; sent += 1) {
    let socket: Socket = await dial(attempt, destinationOf(request, reach));
    let http2 = cleartextHttp2;
    if (request.secure) {
      const protocols = ['h2', 'http/1.1'];
      const secured = await secure(attempt, socket, { host: request.host, protocols, tls: reach.tls });
      socket = secured;
      http2 = secured.alpnProtocol === 'h2';
    }
    const reply = await (http2
      ? getOverHttp2(attempt, socket, request, wanted)
      : getOverHttp1(socket, request, wanted));
    const next = localRedirect(request, reply);
    if (!next) return reply;
    socket.destroy();
    request = next;
  }
  throw new Fault('redirect', `stopped after ${MAX_REQUESTS} redirects`);
}

/** A redirect that leads nowhere has no body worth reading either. It is reported once the exchange is over. */
function leadsOn(request: Request, head: ReplyHead): boolean {
  try {
    return localRedirect(request, head) !== undefined;
  } catch {
    return true;
  }
}
