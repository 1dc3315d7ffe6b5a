import type { ErrorCode, LogOptions } from '@podwright/contracts';

/** A connection carries one request, as a line of JSON, and its replies, a line each. */
export type Request =
  | { ask: 'pods' }
  | { ask: 'usage' }
  | { ask: 'services' }
  | { ask: 'explain'; uid: string }
  | LogsRequest
  | SessionRequest;

export interface LogsRequest extends Omit<LogOptions, 'signal'> {
  ask: 'logs';
  uid: string;
  container: string;
  previous?: boolean;
}

/** The answer to `usage`, for each pod that is measured. */
export interface PodUsage {
  uid: string;
  cores?: number;
  memoryBytes?: number;
}

/** Lines of `SessionInput` follow it, and its values are `SessionOutput`. */
export type SessionRequest =
  | { ask: 'exec'; uid: string; container: string; command: string[]; stdin: boolean; tty: boolean }
  | { ask: 'dial'; uid: string; port: number };

/** Bytes are in base64. */
export type SessionInput = { stdin: string } | { endOfInput: true } | { resize: { columns: number; rows: number } };
export type SessionOutput = { stdout: string } | { stderr: string } | { exitCode: number };

/** Any number of values, then an end or an error. A connection that closes with neither was cut. */
export type Reply = { value: unknown } | { end: true } | { error: { code: ErrorCode; message: string } };
