import { hasCode, messageOf, PodwrightError, type ErrorCode } from '@podwright/contracts';

const CODES: Record<number, ErrorCode> = {
  400: 'invalid-argument',
  401: 'permission-denied',
  403: 'permission-denied',
  404: 'not-found',
  409: 'conflict',
  502: 'unavailable',
  503: 'unavailable',
};

/** Makes a coded error of the daemon's refusal, or of the failure to reach it. */
export function toCodedError(cause: unknown, url: string): PodwrightError {
  if (cause instanceof PodwrightError) return cause;
  const { statusCode } = Object(cause) as { statusCode?: number };
  if (statusCode) {
    // dockerode puts its own guess at the status's meaning before the daemon's words.
    const message = messageOf(cause)
      .replace(/^\(HTTP code \d+\) .*? - /, '')
      .trim();
    return new PodwrightError(CODES[statusCode] ?? 'operation-failed', message || `Docker answered ${statusCode}`, {
      cause,
    });
  }
  if (hasCode(cause, 'EACCES', 'EPERM')) {
    return new PodwrightError(
      'permission-denied',
      `This user may not use Docker at ${url}. Join its group (sudo usermod -aG docker $USER, then log in again), or use rootless Docker.`,
      { cause },
    );
  }
  return new PodwrightError(
    'unavailable',
    `Docker does not answer at ${url} (${messageOf(cause)}). Start it, or set DOCKER_HOST to where it listens.`,
    { cause },
  );
}

/** For a `catch`: these codes give nothing, and any other error is passed on. */
export function ignoring(...codes: ErrorCode[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}
