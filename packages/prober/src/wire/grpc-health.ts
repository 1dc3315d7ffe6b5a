import { unescape } from 'node:querystring';
import { ProbeError } from './probe-error';
import type { Http2Reply } from './http2';

export const HEALTH_CHECK_PATH = '/grpc.health.v1.Health/Check';

const SERVING_STATUSES = ['UNKNOWN', 'SERVING', 'NOT_SERVING', 'SERVICE_UNKNOWN'];

// prettier-ignore
const CODES = [
  'OK', 'Canceled', 'Unknown', 'InvalidArgument', 'DeadlineExceeded', 'NotFound', 'AlreadyExists', 'PermissionDenied',
  'ResourceExhausted', 'FailedPrecondition', 'Aborted', 'OutOfRange', 'Unimplemented', 'Internal', 'Unavailable',
  'DataLoss', 'Unauthenticated',
];

/** The service's status, such as `SERVING`, or the call's error, with a code such as `NotFound`. */
export type HealthAnswer = { status: string } | { code: string; message: string };

/** A `HealthCheckRequest` in its gRPC frame. */
export function encodeHealthRequest(service: string): Buffer {
  const name = Buffer.from(service);
  const length: number[] = [];
  for (let rest = name.length; rest > 0; rest >>>= 7) length.push(rest > 0x7f ? (rest & 0x7f) | 0x80 : rest);
  const frame = Buffer.concat([Buffer.alloc(5), Buffer.from(name.length ? [0x0a, ...length] : []), name]);
  frame.writeUInt32BE(frame.length - 5, 1);
  return frame;
}

/** Throws a `ProbeError` for a reply that is not gRPC's. */
export function decodeHealthReply({ status, headers, body, broken }: Http2Reply): HealthAnswer {
  const code = headers['grpc-status'];
  if (code === undefined) {
    if (status === 200) throw broken ?? new ProbeError('protocol', 'the reply ended with no gRPC status');
    return { code: status === 404 ? 'Unimplemented' : 'Unknown', message: `unexpected HTTP status code ${status}` };
  }
  if (code !== '0') {
    const message = unescape(String(headers['grpc-message'] ?? '').slice(0, 1024));
    return { code: CODES[Number(code) || -1] ?? 'Unknown', message };
  }
  if (body.length < 5 || body[0] !== 0 || body.readUInt32BE(1) !== body.length - 5) {
    throw new ProbeError('protocol', 'the reply is not one whole, uncompressed message');
  }
  const serving = readStatusField(body.subarray(5));
  return { status: SERVING_STATUSES[serving] ?? String(serving) };
}

/** Field 1 of a protobuf message. Other fields are skipped, since a newer server may send more. */
function readStatusField(message: Buffer): number {
  const malformed = (): ProbeError => new ProbeError('protocol', 'the reply is not a HealthCheckResponse');
  let at = 0;
  const varint = (): number => {
    for (let value = 0, shift = 0; at < message.length && shift < 70; shift += 7) {
      const byte = message[at++]!;
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
    throw malformed();
  };

  let status = 0;
  while (at < message.length) {
    const tag = varint();
    const wireType = tag % 8;
    if (tag < 8 || ![0, 1, 2, 5].includes(wireType)) throw malformed();
    const value = wireType === 0 || wireType === 2 ? varint() : wireType === 1 ? 8 : 4;
    if (tag === 8) status = value;
    if (wireType !== 0) at += value;
  }
  if (at > message.length) throw malformed();
  return status;
}
