import { PodwrightError, type ErrorCode } from '@podwright/contracts';

const CODES: Record<number, ErrorCode> = {
  400: 'invalid-argument',
  401: 'permission-denied',
  403: 'permission-denied',
  404: 'not-found',
  409: 'conflict',
  422: 'invalid-argument',
  429: 'unavailable',
};

/** An answer of the API server that is not a success. */
export class ApiError extends PodwrightError {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs: number = 0,
  ) {
    super(CODES[status] ?? (status >= 500 ? 'unavailable' : 'operation-failed'), message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For a promise's `catch`: these answers give `undefined`. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}
