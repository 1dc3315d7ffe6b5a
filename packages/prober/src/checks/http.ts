import type { ProbeAction, ProbeOutcome } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import type { Attempt, Check } from '../scheduling/attempt';
import { dial, secure } from '../wire/dial';
import { exchange, exchangeOver } from '../wire/exchange';
import { encodeHttp1 } from '../wire/http1';
import { Http1Parser } from '../wire/http1-parser';
import { sendOverHttp2 } from '../wire/http2';
import { outcomeOf, ProbeError, toProbeError } from '../wire/probe-error';
import { buildRequest, capped, KUBE_VERSION, localRedirect, MAX_OUTPUT_BYTES, urlOf } from '../wire/request';
import type { ReadOptions, Reply, ReplyHead, Request } from '../wire/request';
import { addressOf, destinationOf, type CheckContext } from './context';
import { compileExpectation } from './expectation';

const MAX_REQUESTS = 10;
/** How long the body of a reply that has already failed is awaited. */
const FAILED_BODY_MS = 250;

const isOk = (status: number): boolean => status >= 200 && status < 400;

export function httpCheck(action: NonNullable<ProbeAction['httpGet']>, context: CheckContext): Check {
  const { showsReplies = false, maxExpectedBytes = MAX_OUTPUT_BYTES } = context;
  const request = buildRequest(action, addressOf(action, context.target), `kube-probe/${KUBE_VERSION}`);
  const expectation = action.expect ? compileExpectation(action.expect, showsReplies) : undefined;
  const acceptsStatus = expectation?.acceptsStatus ?? isOk;
  const within = formatDuration(context.timeoutMs);
  const prefix = `${request.method[0]}${request.method.slice(1).toLowerCase()} "${urlOf(request)}": `;
  const bodyIsLate: ProbeOutcome = {
    status: expectation?.needsBody ? 'failure' : 'error',
    reason: 'timeout',
    output: `timeout: the body did not end within ${within}`,
  };

  function judge(reply: Reply): ProbeOutcome {
    const { status, body, broken } = reply;
    if (!expectation?.acceptsStatus && !isOk(status)) {
      return failed(reply, 'status', `HTTP probe failed with statuscode: ${status}`);
    }
    const mismatch = expectation?.mismatch(reply);
    if (mismatch) return failed(reply, 'mismatch', `HTTP probe failed: ${mismatch}`);
    if (broken) return { status: 'error', reason: broken.reason, output: `reading the body: ${broken.message}` };
    if (status < 300 || expectation?.acceptsStatus) return { status: 'success', reason: 'ok', output: body };
    return { status: 'warning', reason: 'redirect', output: `Probe terminated redirects, Response body: ${body}` };
  }

  function failed({ body }: Reply, reason: ProbeOutcome['reason'], output: string): ProbeOutcome {
    return { status: 'failure', reason, output, ...(showsReplies && body && { body: capped(body) }) };
  }

  const send = createSender(request, context, {
    cleartextHttp2: action.protocol === 'HTTP2',
    stopsAt: expectation?.acceptsStatus,
    keepsHeaders: action.expect?.headers != null,
    bodyBytes(attempt, head, bodySoFar) {
      if (acceptsStatus(head.status)) {
        attempt.late = bodyIsLate;
        return expectation?.needsBody ? maxExpectedBytes : MAX_OUTPUT_BYTES;
      }
      // A bad status is a failure whatever becomes of its body.
      if (!showsReplies) return 0;
      attempt.endWithin(FAILED_BODY_MS, () => judge({ ...head, body: bodySoFar() }));
      return MAX_OUTPUT_BYTES;
    },
    onReply: judge,
    onError: (error) => outcomeOf(toProbeError(error), prefix),
  });

  return {
    limitMs: context.timeoutMs,
    late: { status: 'failure', reason: 'timeout', output: `${prefix}timeout: no answer within ${within}` },
    run: send,
  };
}

export interface SendOptions<T> extends Pick<ReadOptions, 'keepsHeaders'> {
  cleartextHttp2?: boolean;
  /** A redirect with such a status is the answer, and is not followed. */
  stopsAt?: (status: number) => boolean;
  /** As in `ReadOptions`, for the last reply. */
  bodyBytes(attempt: Attempt, head: ReplyHead, bodySoFar: () => string): number;
  onReply: (last: Reply) => T;
  onError: (error: unknown) => T;
}

/** What sends a request, and follows redirects to the same host. No other host is ever dialled. */
export function createSender<T>(
  first: Request,
  context: CheckContext,
  options: SendOptions<T>,
): (attempt: Attempt) => Promise<T> {
  const { cleartextHttp2, stopsAt, keepsHeaders } = options;
  const [firstBytes, firstDestination] = [encodeHttp1(first), destinationOf(first, context)];
  const redirectOf = (request: Request, head: ReplyHead): Request | undefined =>
    stopsAt?.(head.status) ? undefined : localRedirect(request, head);

  /** A redirect that leads nowhere has no body worth reading either. It is reported once the exchange is over. */
  function isRedirected(request: Request, head: ReplyHead): boolean {
    try {
      return redirectOf(request, head) !== undefined;
    } catch {
      return true;
    }
  }

  function sendOnce(attempt: Attempt, request: Request): Promise<Reply> {
    const read: ReadOptions = {
      keepsHeaders,
      bodyBytes: (head, soFar) =>
        request.method === 'HEAD' || isRedirected(request, head) ? 0 : options.bodyBytes(attempt, head, soFar),
    };
    const to = request === first ? firstDestination : destinationOf(request, context);
    const parser = new Http1Parser(read, request === first ? firstBytes : encodeHttp1(request));
    if (!request.secure && !cleartextHttp2) return exchange(attempt, to, parser);

    return dial(attempt, to).then(async (plain) => {
      const tls = { host: request.host, protocols: ['h2', 'http/1.1'], tls: context.tls };
      const secured = request.secure ? await secure(attempt, plain, tls) : undefined;
      if (secured && secured.alpnProtocol !== 'h2') return exchangeOver(secured, parser);
      return sendOverHttp2(attempt, secured ?? plain, request, read);
    });
  }

  // Not a loop in an async function, which would cost every probe two more promises.
  function send(attempt: Attempt, request: Request, sent: number): Promise<T> {
    const onReply = (reply: Reply): T | Promise<T> => {
      let next: Request | undefined;
      try {
        next = redirectOf(request, reply);
      } catch (error) {
        return options.onError(error);
      }
      if (!next) return options.onReply(reply);
      if (sent < MAX_REQUESTS) return send(attempt, next, sent + 1);
      return options.onError(new ProbeError('redirect', `stopped after ${MAX_REQUESTS} redirects`));
    };
    return sendOnce(attempt, request).then(onReply, options.onError);
  }

  return (attempt) => send(attempt, first, 1);
}
