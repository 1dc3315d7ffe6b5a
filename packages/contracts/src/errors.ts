export type ErrorCode =
  | 'invalid-wiring'
  | 'invalid-argument'
  | 'invalid-config'
  | 'invalid-manifest'
  | 'invalid-probe'
  | 'invalid-image'
  | 'limit-exceeded'
  | 'unsafe-path'
  | 'unsupported'
  | 'not-found'
  | 'conflict'
  | 'permission-denied'
  | 'unavailable'
  | 'timeout'
  | 'corrupt-data'
  | 'operation-failed';

/** The code is for programs and is stable. The message is for people: it says where, what, and what to do. */
export class PodwrightError extends Error {
  override readonly name = 'PodwrightError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** Use this rather than `instanceof`: the prober ships its own copy of the class. It reads Node's codes too. */
export function hasCode(error: unknown, ...codes: (ErrorCode | `E${string}`)[]): boolean {
  return error instanceof Error && 'code' in error && (codes as unknown[]).includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Calls someone else's code that should answer at once. If it throws, or is an async function that rejects, the error
 * goes to `onError` and not to the process. A promise is no answer.
 */
export function contain<T>(call: () => T, onError: (error: unknown) => void): T | undefined {
  try {
    const answer = call();
    if (!(answer instanceof Promise)) return answer;
    answer.catch(onError);
  } catch (error) {
    onError(error);
  }
  return undefined;
}

/** From the pod's root, such as `['spec', 'containers', 0, 'image']`. */
export type FieldPath = (string | number)[];

/** Something wrong with one field of a pod. */
export interface Problem {
  path: FieldPath;
  message: string;
}
