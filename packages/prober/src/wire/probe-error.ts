import { messageOf, type ProbeOutcome, type ProbeReason } from '@podwright/contracts';

/** Something that went wrong on the way to an answer, with the reason that a result gives for it. */
export class ProbeError extends Error {
  constructor(
    readonly reason: ProbeReason,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

type SystemError = NodeJS.ErrnoException & { reason?: string; address?: string };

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

const RESOURCES: Record<string, string> = {
  EMFILE: 'file descriptors',
  ENFILE: 'file descriptors',
  ENOMEM: 'memory',
  ENOBUFS: 'memory',
  EAI_MEMORY: 'memory',
  ERR_MEMORY_ALLOCATION_FAILED: 'memory',
  EADDRINUSE: 'local ports',
  EADDRNOTAVAIL: 'local ports',
};

/** Words one of Node's errors for people. `otherwise` is the reason where its code gives none. */
export function toProbeError(error: unknown, otherwise: ProbeReason = 'protocol'): ProbeError {
  if (error instanceof ProbeError) return error;
  if (error instanceof AggregateError) {
    // One for each address of a name. An address that was not tried may be the healthy one, and a refusal says more
    // than that the other family has no route.
    const errors = error.errors.map((each) => toProbeError(each, otherwise));
    const first = (wanted: ProbeReason): ProbeError | undefined => errors.find(({ reason }) => reason === wanted);
    return first('no-resources') ?? first('refused') ?? errors[0]!;
  }
  const { code = '', syscall, reason } = error as SystemError;
  const cause = { cause: error };
  const shortage = shortageOf(error);
  if (shortage) return shortage;
  if (syscall === 'getaddrinfo' || syscall?.startsWith('query')) {
    return new ProbeError('dns', `lookup: ${/^(ENOTFOUND|ENODATA)$/.test(code) ? 'no such host' : code}`, cause);
  }
  if (otherwise === 'tls' || code.startsWith('ERR_SSL_')) {
    return new ProbeError('tls', `tls: ${reason ?? messageOf(error)}`, cause);
  }
  return new ProbeError(...(SYSTEM_ERRORS[code] ?? [otherwise, messageOf(error)]), cause);
}

/** Whether the error, or one of its causes, is this process's own lack of something, which says nothing of the target. */
export function shortageOf(error: unknown, depth: number = 0): ProbeError | undefined {
  if (!(error instanceof Error) || depth > 4) return undefined;
  const { code = '', syscall, address, cause } = error as SystemError;
  // From a Unix socket, EAGAIN is the target's full backlog.
  const resource = code === 'EAGAIN' && syscall?.startsWith('spawn') ? 'processes' : RESOURCES[code];
  if (!resource) return shortageOf(cause, depth + 1);
  if (code === 'EADDRNOTAVAIL' && address?.includes(':') && !hasIpv6Source(address)) return undefined;
  return new ProbeError('no-resources', `the prober is out of ${resource} (${code})`, { cause: error });
}

/** A host with no IPv6 address to dial from gives the same code as one that has run out of ports. */
function hasIpv6Source(destination: string): boolean {
  try {
    return Object.values(process.getBuiltinModule('node:os').networkInterfaces())
      .flat()
      .some((own) => own?.family === 'IPv6' && !own.scopeid && own.internal === (destination === '::1'));
  } catch {
    return false;
  }
}

/** The target's failure, unless the fault was this process's own. */
export function outcomeOf({ reason, message }: ProbeError, prefix: string = ''): ProbeOutcome {
  return { status: reason === 'no-resources' ? 'error' : 'failure', reason, output: prefix + message };
}
