import { systemClock, type ProbeAction, type ProbeSettings } from '@podwright/contracts';
import { describeAction, probeSettings, resolvePort } from '@podwright/pod-model';
import { ACTION_KEYS, bindCheck } from '../checks/bind';
import { UNVERIFIED, type CheckContext } from '../checks/context';
import type { ProberDeps } from '../scheduling/attempt';
import { WARM_GAP_MS } from '../scheduling/loop';
import type { BoundProbe } from '../scheduling/probing';
import { createTicker } from '../scheduling/ticker';
import { formatAddress, type TlsOptions } from '../wire/dial';
import { createResolver } from '../wire/resolver';
import { execOnHost } from './host-exec';
import { functionHandler } from './local-handlers';
import { invalid } from './shape';
import type { AnyTarget, ProbeSpec, ProbeTiming, TargetOptions } from './target';
import { parseUrl, type ParsedTarget } from './url';
import { probeShape } from './validate';

export interface Prepared extends BoundProbe {
  /** The target, for showing to people. */
  label: string;
}

export interface PrepareOptions {
  /** What errors call the target. */
  path: string;
  /** For what the target does not set itself. */
  defaults?: ProbeTiming;
  /** In place of what the target sets. */
  overrides?: ProbeTiming;
  /** Someone waits for it, so it need not keep Kubernetes' default period. */
  waiting?: boolean;
}

/** One for the process, so that the probes of all callers share ticks and lookups. It holds no timer while idle. */
export const deps: ProberDeps = {
  ticker: /* @__PURE__ */ createTicker(systemClock),
  resolver: /* @__PURE__ */ createResolver({ honourNsswitch: true }),
};

const VERIFIED: TlsOptions = { verify: true };
const URL_PERIOD_MS = 250;
const MAX_EXPECTED_BYTES = 1024 * 1024;

/** Checks a target and binds it to options that have been checked. Throws `invalid-probe`. */
export function prepare(target: AnyTarget, options: TargetOptions, how: PrepareOptions): Prepared {
  const { spec, parsed } = read(target, options, how.path);
  const { host, label, login, handler, socketPath = options.socketPath } = parsed;
  const headers = headersOf(options, parsed);
  const action = withHttpOptions(parsed.action, spec, { ...options, httpHeaders: headers }, how.path);
  const isUrl = spec.url != null;
  const settings = { ...timingOf(spec, isUrl || handler !== undefined, how), action };
  const context: CheckContext = {
    target: { addresses: [host], ports: options.ports ?? [], exec: options.exec ?? execOnHost },
    timeoutMs: settings.timeoutMs,
    tls: tlsOf(options, isUrl),
    socketPath,
    login,
    metadata: headers,
    showsReplies: true,
    maxExpectedBytes: MAX_EXPECTED_BYTES,
  };
  const handlers = handler ? { [action.handler!.name]: handler } : (options.handlers ?? {});
  return { settings, check: bindCheck(action, context, handlers), warmGapMs: WARM_GAP_MS, label };
}

function read(target: AnyTarget, options: TargetOptions, path: string): { spec: ProbeSpec; parsed: ParsedTarget } {
  if (typeof target === 'function') {
    const name = target.name ? `${target.name}()` : 'a function';
    const host = options.host || 'localhost';
    return { spec: {}, parsed: { host, label: name, action: { handler: { name } }, handler: functionHandler(target) } };
  }
  const spec = (typeof target === 'string' || target instanceof URL ? { url: target } : target) as ProbeSpec;
  probeShape(spec, path);
  const keys = [...ACTION_KEYS, 'url'] as const;
  if (keys.filter((key) => spec[key] != null).length !== 1) {
    throw invalid(path, `must have exactly one of ${keys.join(', ')}`);
  }
  return { spec, parsed: spec.url == null ? readAction(spec, options, path) : parseUrl(String(spec.url), path) };
}

function readAction(spec: ProbeSpec, options: TargetOptions, path: string): ParsedTarget {
  const key = ACTION_KEYS.find((candidate) => spec[candidate] != null)!;
  const network = spec.httpGet ?? spec.tcpSocket ?? spec.grpc;
  const port = network && resolvePort(network.port, options.ports ?? []);
  if (network && !port) {
    throw invalid(`${path}.${key}.port`, `"${network.port}" is not in the ports option, nor a number from 1 to 65535`);
  }
  if (spec.exec && !spec.exec.command?.[0]) throw invalid(`${path}.exec.command`, 'must name a program');
  if (spec.handler && !Object.hasOwn(options.handlers ?? {}, spec.handler.name)) {
    throw invalid(`${path}.handler.name`, `"${spec.handler.name}" is not in the handlers option`);
  }
  const action = { [key]: spec[key] };
  const host = network?.host || options.host || 'localhost';
  return { action, host, label: describeAction(action) + (port ? ` at ${formatAddress({ host, port })}` : '') };
}

type HttpGet = NonNullable<ProbeAction['httpGet']>;

function withHttpOptions(
  action: ProbeAction,
  spec: ProbeSpec,
  options: Pick<HttpGet, 'method' | 'expect' | 'httpHeaders'>,
  path: string,
): ProbeAction {
  const { httpGet } = action;
  if (!httpGet) {
    const stray = (['method', 'expect'] as const).find((key) => spec[key] != null);
    if (stray) throw invalid(`${path}.${stray}`, 'is only for an HTTP target');
    return action;
  }
  const method = httpGet.method ?? spec.method ?? options.method;
  const given = [options.expect, spec.expect, httpGet.expect]
    .flatMap((each) => Object.entries(each ?? {}))
    .filter(([, value]) => value != null);
  const expect: HttpGet['expect'] = Object.fromEntries(given);
  if (method?.toUpperCase() === 'HEAD' && (expect.body ?? expect.json) != null) {
    throw invalid(path, 'expects a body, which the reply to a HEAD does not have');
  }
  const httpHeaders = [...(httpGet.httpHeaders ?? []), ...options.httpHeaders!];
  return {
    httpGet: { ...httpGet, path: httpGet.path ?? '/', httpHeaders, method, ...(given.length > 0 && { expect }) },
  };
}

function timingOf(spec: ProbeTiming, isQuick: boolean, how: PrepareOptions): Omit<ProbeSettings, 'action'> {
  const layers = [how.overrides ?? {}, spec, how.defaults ?? {}];
  // As in Kubernetes, 0 stands for the default.
  const first = (pick: (layer: ProbeTiming) => number | undefined): number | undefined =>
    layers.map(pick).find(Boolean);
  const msOf = (name: 'period' | 'timeout'): number | undefined =>
    first((layer) => layer[`${name}Milliseconds`] || (layer[`${name}Seconds`] ?? 0) * 1000);
  const delays = layers.map(({ initialDelayMilliseconds: ms, initialDelaySeconds: s }) => ms ?? (s && s * 1000));

  const usual = probeSettings({});
  const successThreshold = first((layer) => layer.successThreshold) ?? usual.successThreshold;
  const usualPeriodMs = isQuick || (how.waiting && successThreshold === 1) ? URL_PERIOD_MS : usual.periodMs;
  return {
    initialDelayMs: delays.find((ms) => ms != null) ?? 0,
    periodMs: Math.max(1, msOf('period') ?? usualPeriodMs),
    timeoutMs: Math.min(msOf('timeout') ?? usual.timeoutMs, Number.MAX_SAFE_INTEGER),
    successThreshold,
    failureThreshold: first((layer) => layer.failureThreshold) ?? usual.failureThreshold,
    countErrors: layers.find(({ countErrors }) => countErrors != null)?.countErrors ?? false,
  };
}

function headersOf({ headers }: TargetOptions, { impliedHeaders = [] }: ParsedTarget): HttpGet['httpHeaders'] {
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
