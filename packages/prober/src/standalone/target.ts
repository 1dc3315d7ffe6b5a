import type { ContainerPort, GrpcAction, HttpExpectation, Probe, ProbeAction } from '@podwright/contracts';
import type { ProbeContext, ProbeHandler, ProbeTarget } from '@podwright/contracts';
import type { TlsOptions } from '../wire/dial';

/** A Kubernetes Probe, and a little more. It has exactly one of `httpGet`, `tcpSocket`, `grpc`, `exec`, `url` and `handler`. */
export interface ProbeSpec extends Omit<Probe, 'httpGet' | 'tcpSocket' | 'grpc'> {
  httpGet?: ProbeAction['httpGet'];
  tcpSocket?: ProbeAction['tcpSocket'];
  grpc?: GrpcAction & { host?: string; mode?: 'Plaintext' | 'TLS' };
  /** Gives a URL times and thresholds. */
  url?: string | URL;
  /** Runs one of the `handlers`. */
  handler?: { name: string; options?: unknown };
  /** For HTTP. These two win over the options of the same names. */
  method?: string;
  expect?: HttpExpectation;
  initialDelayMilliseconds?: number;
  periodMilliseconds?: number;
  timeoutMilliseconds?: number;
  /** Count an `error` as a failure, unless its reason is `no-resources`. */
  countErrors?: boolean;
}

/** A Probe, a URL, or `host:port`. */
export type Target = string | URL | ProbeSpec;

/** Fails if it throws, or gives `false`, `null`, `0` or `''`. It may also give an outcome, as a handler does. */
export type CheckFunction = (context: ProbeContext) => unknown;

/** A Probe whose scheme is any string, as in `V1Probe` of `@kubernetes/client-node`. It is checked at the call. */
export interface LooseProbe extends Omit<ProbeSpec, 'httpGet'> {
  httpGet?: Omit<NonNullable<ProbeSpec['httpGet']>, 'scheme'> & { scheme?: string };
}

/** Whatever the calls take as a target. */
export type AnyTarget = Target | LooseProbe | CheckFunction;

/** A Probe's times and thresholds. */
export type ProbeTiming = Omit<ProbeSpec, keyof ProbeAction | 'url' | 'method' | 'expect'>;

export interface TargetOptions {
  signal?: AbortSignal;
  /** For a Probe that names no host. It is `localhost` unless set. */
  host?: string;
  /** Where a Probe's port name is looked up. */
  ports?: Pick<ContainerPort, 'name' | 'containerPort'>[];
  /** A Unix socket to dial in place of the host and port. */
  socketPath?: string;
  /** Sent with HTTP requests, and as metadata with gRPC calls. */
  headers?: Record<string, string | string[]>;
  /** For HTTP targets. It is `GET` unless set. */
  method?: string;
  /** For HTTP targets. */
  expect?: HttpExpectation;
  /** `verify` defaults to true for a URL, and for a Probe only if there is a `ca`. */
  tls?: TlsOptions;
  /** Runs an exec probe's command somewhere other than on this host. */
  exec?: ProbeTarget['exec'];
  /** By the name that a Probe's `handler` gives. */
  handlers?: Record<string, ProbeHandler>;
}
