import { status, type ServiceError } from '@grpc/grpc-js';
import { hasCode, PodwrightError, type ErrorCode } from '@podwright/contracts';

const BY_STATUS: Partial<Record<status, ErrorCode>> = {
  [status.NOT_FOUND]: 'not-found',
  [status.ALREADY_EXISTS]: 'conflict',
  [status.DEADLINE_EXCEEDED]: 'timeout',
  [status.UNIMPLEMENTED]: 'unsupported',
  [status.INVALID_ARGUMENT]: 'invalid-argument',
};

// containerd and CRI-O give these the status `UNKNOWN`, so only their words tell.
const BUSY = /is reserved|already in removing state|is in starting state/;
const STARTING_UP = /not initialized yet/;
const CONNECTION_LOST = /Call cancelled|RST_STREAM|ECONNRESET|EPIPE/;

export function translateError(cause: ServiceError, socket: string): PodwrightError {
  const { code, details } = cause;
  const coded = (as: ErrorCode, message = details): PodwrightError => new PodwrightError(as, message, { cause });
  if (code === status.UNAVAILABLE && details.includes('EACCES')) {
    return coded('permission-denied', `This user may not open the CRI socket ${socket}. Run Podwright as root.`);
  }
  const isCutOff = (code === status.CANCELLED || code === status.INTERNAL) && CONNECTION_LOST.test(details);
  if (code === status.UNAVAILABLE || isCutOff || STARTING_UP.test(details)) {
    const why = /connect (E[A-Z]+)/.exec(details)?.[1] ?? details;
    return coded('unavailable', `No CRI runtime answers at ${socket} (${why}). Check that it is running.`);
  }
  if (code === status.UNIMPLEMENTED && details.includes('unknown service runtime.v1')) {
    const fix = 'If it is containerd, take "cri" out of disabled_plugins in its config.toml.';
    return coded('unsupported', `The daemon at ${socket} does not serve CRI v1. ${fix}`);
  }
  return coded(BY_STATUS[code] ?? (BUSY.test(details) ? 'conflict' : 'operation-failed'));
}

/** For the `catch` of a call whose subject may be gone. */
export function unlessGone(error: unknown): undefined {
  if (!hasCode(error, 'not-found')) throw error;
  return undefined;
}
