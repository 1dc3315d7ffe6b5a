import type { Cancel } from './clock';
import type { Address } from './runtime/observed';
import type { ExecResult } from './runtime/runtime';
import type { ContainerPort } from './wire/container';
import type { ExecAction, GrpcAction, HttpGetAction, TcpSocketAction } from './wire/probe';

export type ProbeKind = 'startup' | 'liveness' | 'readiness';

/** A status, or a range of them with both ends included: `401`, `'200-299'`, `'2xx'` or `{ min: 200, max: 299 }`. */
export type StatusRange = number | string | { min: number; max: number };

/** What an HTTP reply must be. Each field that is given must hold. */
export interface HttpExpectation {
  /** In place of 200 to 399. A redirect with such a status is not followed. */
  status?: StatusRange | readonly StatusRange[];
  /** A text that the body contains, or a pattern that it matches. */
  body?: string | RegExp;
  /** A subset of the body: objects may have more fields, and lists more items. */
  json?: unknown;
  /** Each header's value, with or without its `;` parameters, or a pattern that it matches. */
  headers?: Record<string, string | RegExp>;
}

/** The ends of each range that `expect.status` gives, or nothing if it is malformed. */
export function statusRanges(status: unknown): [min: number, max: number][] | undefined {
  const ranges = [status].flat().map((each): unknown[] => {
    if (typeof each === 'object') return [(each as { min?: unknown })?.min, (each as { max?: unknown })?.max];
    if (typeof each !== 'string') return [each, each];
    if (/^\dxx$/i.test(each)) return [Number(`${each[0]}00`), Number(`${each[0]}99`)];
    const [, min, max = min] = /^(\d{3})(?:-(\d{3}))?$/.exec(each) ?? [];
    return [Number(min), Number(max)];
  }) as [number, number][];
  const isStatus = (code: number): boolean => Number.isInteger(code) && code >= 100 && code <= 999;
  const isValid = ranges.length > 0 && ranges.every(([min, max]) => isStatus(min) && isStatus(max) && min <= max);
  return isValid ? ranges : undefined;
}

export type DatabaseProtocol = 'postgres' | 'mysql' | 'redis';

/** What a probe does. Exactly one key is set. */
export interface ProbeAction {
  exec?: ExecAction;
  httpGet?: HttpGetAction & { protocol?: 'HTTP1' | 'HTTP2'; method?: string; expect?: HttpExpectation };
  tcpSocket?: TcpSocketAction & { speaks?: DatabaseProtocol };
  grpc?: GrpcAction & { mode?: 'Plaintext' | 'TLS' };
  /** A handler that a plugin supplies. */
  handler?: { name: string; options?: unknown };
}

/** A probe with its defaults filled in and its times in milliseconds. */
export interface ProbeSettings {
  action: ProbeAction;
  initialDelayMs: number;
  periodMs: number;
  timeoutMs: number;
  successThreshold: number;
  failureThreshold: number;
  /** Count an `error` as a failure, unless its reason is `no-resources`. */
  countErrors: boolean;
}

/** How to reach what is probed. */
export interface ProbeTarget {
  /** The primary address first: it is dialled unless the action names a host. */
  addresses: string[];
  /** Where port names are looked up. */
  ports?: ContainerPort[];
  /** See `Sandbox.relays`. */
  relays?: Record<number, Address>;
  /** Runs a command inside it. Rejects with `timeout` once `timeoutMs` has passed. */
  exec?: (command: string[], options: { timeoutMs: number; signal: AbortSignal }) => Promise<ExecResult>;
}

export type ProbeReason =
  | 'ok'
  | 'redirect'
  | 'refused'
  | 'unreachable'
  | 'timeout'
  | 'dns'
  | 'tls'
  | 'protocol'
  | 'status'
  | 'not-serving'
  | 'exit-code'
  | 'forbidden'
  | 'unhealthy'
  | 'cannot-run'
  | 'mismatch'
  | 'not-found'
  | 'no-resources';

export interface ProbeOutcome {
  /** A `warning` counts as a success. An `error` means that the attempt could not be made, and counts as nothing. */
  status: 'success' | 'warning' | 'failure' | 'error';
  reason: ProbeReason;
  output: string;
  /** The first 10 KiB of the body of an HTTP reply that failed. */
  body?: string;
}

export interface ProbeResult extends ProbeOutcome {
  durationMs: number;
}

export interface ProbeContext {
  /** The target's primary address. */
  host: string;
  target: ProbeTarget;
  timeoutMs: number;
  /** Aborts at the timeout, or when the result is no longer wanted. Close sockets then. */
  signal: AbortSignal;
}

/** Makes one attempt. A sick target is a `failure`; throwing is an `error`. The prober enforces the timeout. */
export type ProbeHandler = (
  options: unknown,
  context: ProbeContext,
) => Promise<Pick<ProbeOutcome, 'status'> & Partial<ProbeOutcome>>;

export const Result = { Unknown: -1, Success: 0, Failure: 1 } as const;
export type Result = (typeof Result)[keyof typeof Result];

/** Where a probe stands once its thresholds are applied. */
export interface ResultChange {
  instanceId: string;
  kind: ProbeKind;
  result: Result;
  /** The attempt that crossed the threshold, and how many like it came in a row. Absent for an initial result. */
  cause?: { last: ProbeResult; count: number };
}

export interface ResultsCache {
  get(instanceId: string, kind: ProbeKind): ResultChange | undefined;
  /** Tells subscribers only if the result is the first or differs from the last. */
  set(change: ResultChange): void;
  /** Forgets an instance, and tells nobody. */
  delete(instanceId: string): void;
  /** Each subscriber gets every change, in order. One that throws, or is slow to resolve, holds up no other. */
  subscribe(subscriber: (change: ResultChange) => void | Promise<void>): Cancel;
}

export interface ProbeAttempt {
  kind: ProbeKind;
  settings: ProbeSettings;
  result: ProbeResult;
  /** False for a warm-up attempt that did not succeed. It counts as nothing, and should raise no event. */
  counted: boolean;
}

/** One instance to probe. Its results never outlive it or pass to another. */
export interface ProbeSubject {
  instanceId: string;
  probes: Partial<Record<ProbeKind, ProbeSettings>>;
  target: ProbeTarget;
  /** How long ago it started. Initial delays count from then. */
  ageMs: number;
  /** Results to begin from, for an instance that an earlier agent probed. */
  restored?: Partial<Record<ProbeKind, Result>>;
  /** Sees each attempt that ran to its end, before its result reaches the cache. */
  onAttempt?: (attempt: ProbeAttempt) => void;
}

export interface Probing {
  /**
   * Termination has begun: liveness and startup stop, and their attempts in flight are dropped. Readiness goes on if
   * the instance had started. No result changes by this, so an instance that had not started never will.
   */
  drain(): void;
  /** Drops attempts in flight, and deletes the instance's results. */
  stop(): void;
}

export interface Prober {
  /**
   * Before it returns, each of the subject's probes has a result in the cache: the restored one, or else Unknown for
   * startup, Success for liveness and Failure for readiness. A startup or liveness Failure is final.
   */
  start(subject: ProbeSubject): Probing;
  /** Sends a lifecycle hook's request. Any status code will do; it rejects if no answer comes. */
  callHook(action: HttpGetAction, target: ProbeTarget, signal: AbortSignal): Promise<{ fellBackToHttp: boolean }>;
}
