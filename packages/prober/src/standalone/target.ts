import type { ContainerPort, GrpcAction, Probe, ProbeAction, ProbeHandler, ProbeTarget } from '@podwright/contracts';
import type { TlsOptions } from '../wire/dial';

/** A Kubernetes Probe, and a little more. It has exactly one of `httpGet`, `tcpSocket`, `grpc`, `exec`, `url` and `handler`. */
export interface ProbeSpec extends Omit<Probe, 'httpGet' | 'grpc'> {
  httpGet?: ProbeAction['httpGet'];
  grpc?: GrpcAction & { host?: string; mode?: 'Plaintext' | 'TLS' };
  /** Gives a URL times and thresholds. */
  url?: string | URL;
  /** Runs one of the `handlers`. */
  handler?: { name: string; options?: unknown };
  initialDelayMilliseconds?: number;
  periodMilliseconds?: number;
  timeoutMilliseconds?: number;
  /** Count an attempt that could not be made as a failure, where it would be discarded. */
  countErrors?: boolean;
}

/** A Probe, or a URL whose scheme is `http`, `https`, `h2c`, `tcp`, `grpc` or `grpcs`. */
export type Target = string | URL | ProbeSpec;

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
  /** `verify` defaults to true for a URL, and for a Probe only if there is a `ca`. */
  tls?: TlsOptions;
  /** Runs an exec probe's command somewhere other than on this host. */
  exec?: ProbeTarget['exec'];
  /** By the name that a Probe's `handler` gives. */
  handlers?: Record<string, ProbeHandler>;
}
