import { messageOf, type ProbeReason } from '@podwright/contracts';

/** Something that went wrong on the way to an answer, with the reason that a result gives for it. */
export class Fault extends Error {
  constructor(
    readonly reason: ProbeReason,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

const SYSTEM_ERRORS: Record<string, [ProbeReason, string]> = {
  ECONNREFUSED: ['refused', 'connect: connection refused'],
  ENOENT: ['refused', 'connect: no such file or directory'],
  EACCES: ['unreachable', 'connect: permission denied'],
  EHOSTUNREACH: ['unreachable', 'connect: no route to host'],
  ENETUNREACH: ['unreachable', 'connect: network is unreachable'],
  ETIMEDOUT: ['timeout', 'connection timed out'],
  ECONNRESET: ['protocol', 'connection reset by peer'],
  EPIPE: ['protocol', 'connection reset by peer'],
};

/** Words one of Node's errors for people. `otherwise` is the reason where its code gives none. */
export function toFault(error: unknown, otherwise: ProbeReason = 'protocol'): Fault {
  if (error instanceof Fault) return error;
  if (error instanceof AggregateError) {
    // One for each address of a name. A refusal says more than that the other family has no route.
    const faults = error.errors.map((each) => toFault(each, otherwise));
    return faults.find(({ reason }) => reason === 'refused') ?? faults[0]!;
  }
  const { code = '', syscall, reason } = error as NodeJS.ErrnoException & { reason?: string };
  const cause = { cause: error };
  if (syscall === 'getaddrinfo')
    return new Fault('dns', `lookup: ${code === 'ENOTFOUND' ? 'no such host' : code}`, cause);
  if (otherwise === 'tls' || code.startsWith('ERR_SSL_')) {
    return new Fault('tls', `tls: ${reason ?? messageOf(error)}`, cause);
  }
  return new Fault(...(SYSTEM_ERRORS[code] ?? [otherwise, messageOf(error)]), cause);
}
