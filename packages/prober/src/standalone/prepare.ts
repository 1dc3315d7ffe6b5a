import { systemClock, type HttpGetAction, type ProbeAction, type ProbeSettings } from '@podwright/contracts';
import { describeAction, probeSettings, resolvePort } from '@podwright/pod-model';
import { ACTION_KEYS, bindCheck } from '../checks/bind';
import { UNVERIFIED } from '../checks/reach';
import { WARM_GAP_MS } from '../scheduling/loop';
import type { BoundProbe } from '../scheduling/probing';
import { createTicker } from '../scheduling/ticker';
import { formatAddress, type TlsOptions } from '../wire/dial';
import { execOnHost } from './host-exec';
import { invalid } from './shape';
import type { ProbeSpec, Target, TargetOptions } from './target';
import { parseUrl, withoutCredentials, type UrlTarget } from './url';
import { probeShape } from './validate';

export interface Prepared extends BoundProbe {
  /** The target, for showing to people. */
  label: string;
}

/** One for the process, so that the probes of all callers share ticks. It holds no timer while idle. */
export const ticker = /* @__PURE__ */ createTicker(systemClock);

const VERIFIED: TlsOptions = { verify: true };
const URL_PERIOD_MS = 250;

export function specOf(target: Target): ProbeSpec {
  return typeof target === 'string' || target instanceof URL ? { url: target } : target;
}

/** Checks a target and binds it to options that have been checked. Throws `invalid-probe`, naming it as `path`. */
export function prepare(target: Target, options: TargetOptions, path: string): Prepared {
  const spec = specOf(target);
  probeShape(spec, path);
  const keys = [...ACTION_KEYS, 'url'] as const;
  if (keys.filter((key) => spec[key] != null).length !== 1) {
    throw invalid(path, `must have exactly one of ${keys.join(', ')}`);
  }
  const url = spec.url == null ? undefined : String(spec.url);
  const found = url === undefined ? readAction(spec, options, path) : parseUrl(url, path);
  const { host, socketPath = options.socketPath } = found;

  const headers = headersOf(options, found);
  const { httpGet } = found.action;
  const httpHeaders = [...(httpGet?.httpHeaders ?? []), ...headers];
  const action = httpGet ? { httpGet: { ...httpGet, path: httpGet.path ?? '/', httpHeaders } } : found.action;
  const settings = settingsOf(spec, action);
  const reach = {
    target: { addresses: [host], ports: options.ports ?? [], exec: options.exec ?? execOnHost },
    timeoutMs: settings.timeoutMs,
    tls: tlsOf(options, url !== undefined),
    socketPath,
    metadata: headers,
  };
  return {
    settings,
    check: bindCheck(action, reach, options.handlers ?? {}),
    warmGapMs: WARM_GAP_MS,
    label: url === undefined ? describe(found, options) : withoutCredentials(url),
  };
}

function readAction(spec: ProbeSpec, { host, ports, handlers }: TargetOptions, path: string): UrlTarget {
  const key = ACTION_KEYS.find((candidate) => spec[candidate] != null)!;
  const network = spec.httpGet ?? spec.tcpSocket ?? spec.grpc;
  if (network && resolvePort(network.port, ports ?? []) === undefined) {
    throw invalid(`${path}.${key}.port`, `"${network.port}" is not in the ports option, nor a number from 1 to 65535`);
  }
  if (spec.exec && !spec.exec.command?.[0]) throw invalid(`${path}.exec.command`, 'must name a program');
  if (spec.handler && !Object.hasOwn(handlers ?? {}, spec.handler.name)) {
    throw invalid(`${path}.handler.name`, `"${spec.handler.name}" is not in the handlers option`);
  }
  return { action: { [key]: spec[key] }, host: network?.host || host || 'localhost' };
}

function settingsOf(spec: ProbeSpec, action: ProbeAction): ProbeSettings {
  const { initialDelaySeconds, periodSeconds, timeoutSeconds, successThreshold, failureThreshold } = spec;
  const usual = probeSettings({
    initialDelaySeconds,
    periodSeconds,
    timeoutSeconds,
    successThreshold,
    failureThreshold,
  });
  return {
    ...usual,
    action,
    initialDelayMs: spec.initialDelayMilliseconds ?? usual.initialDelayMs,
    periodMs: Math.max(1, spec.periodMilliseconds || (spec.url && !periodSeconds ? URL_PERIOD_MS : usual.periodMs)),
    timeoutMs: spec.timeoutMilliseconds || usual.timeoutMs,
    countErrors: spec.countErrors ?? false,
  };
}

function headersOf(
  { headers }: TargetOptions,
  { impliedHeaders = [] }: UrlTarget,
): NonNullable<HttpGetAction['httpHeaders']> {
  const given = Object.entries(headers ?? {}).flatMap(([name, values]) =>
    [values].flat().map((value) => ({ name, value })),
  );
  const names = new Set(given.map(({ name }) => name.toLowerCase()));
  return [...given, ...impliedHeaders.filter(({ name }) => !names.has(name.toLowerCase()))];
}

function tlsOf({ tls }: TargetOptions, isUrl: boolean): TlsOptions {
  if (!tls) return isUrl ? VERIFIED : UNVERIFIED;
  return { ...tls, verify: tls.verify ?? (isUrl || tls.ca != null) };
}

function describe({ action, host }: UrlTarget, { ports }: TargetOptions): string {
  const network = action.httpGet ?? action.tcpSocket ?? action.grpc;
  if (!network) return describeAction(action);
  return `${describeAction(action)} at ${formatAddress({ host, port: resolvePort(network.port, ports ?? [])! })}`;
}
