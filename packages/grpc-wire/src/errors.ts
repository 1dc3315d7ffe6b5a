import type { ServiceError } from '@grpc/grpc-js';
import { hasCode, messageOf, PodwrightError, type ErrorCode } from '@podwright/contracts';

/** In the order of their numbers. */
const STATUSES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

export type Status = (typeof STATUSES)[number];

const CODES: Partial<Record<Status, ErrorCode>> = {
  NOT_FOUND: 'not-found',
  ALREADY_EXISTS: 'conflict',
  DEADLINE_EXCEEDED: 'timeout',
  UNIMPLEMENTED: 'unsupported',
  INVALID_ARGUMENT: 'invalid-argument',
  UNAVAILABLE: 'unavailable',
};

const CONNECTION_LOST = /Call cancelled|RST_STREAM|ECONNRESET|EPIPE/;

export const isServiceError = (error: unknown): error is ServiceError => error instanceof Error && 'details' in error;

/** The gRPC status behind the error of a call. An aborted call has none. */
export function statusOf(error: unknown): Status | undefined {
  return error instanceof Error && isServiceError(error.cause) ? STATUSES[error.cause.code] : undefined;
}

export function toCodedError(cause: ServiceError, { peer, socket }: { peer: string; socket: string }): PodwrightError {
  const { details } = cause;
  const status = STATUSES[cause.code] ?? 'UNKNOWN';
  const coded = (code: ErrorCode, message: string): PodwrightError => new PodwrightError(code, message, { cause });
  if (status === 'UNAVAILABLE' && details.includes('EACCES')) {
    return coded('permission-denied', `This user may not open the ${peer}'s socket ${socket}. Run Podwright as root.`);
  }
  const isCutOff = (status === 'CANCELLED' || status === 'INTERNAL') && CONNECTION_LOST.test(details);
  if (status === 'UNAVAILABLE' || isCutOff) {
    const why = /connect (E[A-Z]+)/.exec(details)?.[1] ?? details;
    return coded('unavailable', `No ${peer} answers at ${socket} (${why}). Check that it is running.`);
  }
  return coded(CODES[status] ?? 'operation-failed', details);
}

/** What a server answers when its handler throws. */
export function toServiceError(error: unknown): { code: number; details: string } {
  const status = STATUSES.find((each) => CODES[each] && hasCode(error, CODES[each])) ?? 'UNKNOWN';
  return { code: STATUSES.indexOf(status), details: messageOf(error) };
}
