import { retryDelay, type ProbeAction, type ProbeOutcome, type ProbeReason } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import type { Attempt, Check } from '../scheduling/attempt';
import { dial, formatAddress, secure } from '../wire/dial';
import { outcomeOf, toProbeError } from '../wire/probe-error';
import { decodeHealthReply, encodeHealthRequest, HEALTH_CHECK_PATH, type HealthAnswer } from '../wire/grpc-health';
import { callOverHttp2, type Http2Call } from '../wire/http2';
import { buildRequest, KUBE_VERSION, MAX_OUTPUT_BYTES } from '../wire/request';
import { addressOf, destinationOf, type CheckContext } from './context';

const MAX_REDIAL_DELAY_MS = 250;

const failure = (reason: ProbeReason, output: string): ProbeOutcome => ({ status: 'failure', reason, output });

export function grpcCheck(action: NonNullable<ProbeAction['grpc']>, context: CheckContext): Check {
  const address = addressOf({ port: action.port }, context.target);
  const name = context.socketPath ?? formatAddress(address);
  const within = formatDuration(context.timeoutMs);
  const httpHeaders = [
    { name: 'accept', value: '' },
    { name: 'content-type', value: 'application/grpc' },
    { name: 'te', value: 'trailers' },
    ...(context.metadata ?? []),
  ];
  const scheme = action.mode === 'TLS' ? 'HTTPS' : 'HTTP';
  const call = { port: address.port, path: HEALTH_CHECK_PATH, scheme, httpHeaders } as const;
  const request = buildRequest(call, address, `kube-probe/${KUBE_VERSION}`);
  const payload = encodeHealthRequest(action.service ?? '');

  const neverConnected = (reason: ProbeReason, why: string): ProbeOutcome =>
    failure(reason, `timeout: failed to connect service "${name}" within ${within}: ${why}`);
  const callIsLate = failure('timeout', `timeout: health rpc did not complete within ${within}`);

  async function ask(attempt: Attempt, onSettings: Http2Call['onSettings']): Promise<HealthAnswer> {
    let socket = await dial(attempt, destinationOf(address, context));
    if (request.secure)
      socket = await secure(attempt, socket, { host: address.host, protocols: ['h2'], tls: context.tls });
    const bodyBytes: Http2Call['bodyBytes'] = ({ status }) => (status === 200 ? MAX_OUTPUT_BYTES : 0);
    return decodeHealthReply(await callOverHttp2(attempt, socket, { request, payload, onSettings, bodyBytes }));
  }

  return {
    limitMs: context.timeoutMs,
    late: neverConnected('timeout', 'context deadline exceeded'),
    async run(attempt) {
      for (let failures = 1; ; failures += 1) {
        try {
          const answer = await ask(attempt, () => (attempt.late = callIsLate));
          return 'code' in answer && answer.code === 'DeadlineExceeded' ? callIsLate : judge(answer);
        } catch (error) {
          const cause = toProbeError(error);
          const { reason, message } = cause;
          if (reason === 'no-resources') return outcomeOf(cause);
          const connected = attempt.late === callIsLate;
          if (connected) return failure(reason, `error: health rpc probe failed: ${message}`);
          if (!context.redial) return failure(reason, `error: failed to connect service at "${name}": ${message}`);
          attempt.late = neverConnected(reason, message);
        }
        const delayMs = retryDelay(failures, MAX_REDIAL_DELAY_MS);
        await new Promise<void>((resolve) => attempt.defer(attempt.clock.after(delayMs, resolve)));
      }
    },
  };
}

function judge(answer: HealthAnswer): ProbeOutcome {
  if ('status' in answer) {
    if (answer.status === 'SERVING') return { status: 'success', reason: 'ok', output: '' };
    return failure('not-serving', `service unhealthy (responded with "${answer.status}")`);
  }
  const { code, message } = answer;
  if (code === 'Unimplemented') {
    const protocol = 'the grpc health protocol (grpc.health.v1.Health)';
    return failure('protocol', `error: this server does not implement ${protocol}: ${message}`);
  }
  const output = `error: health rpc probe failed: rpc error: code = ${code} desc = ${message}`;
  return failure(code === 'NotFound' ? 'not-serving' : 'status', output);
}
