import { isDeepStrictEqual } from 'node:util';
import type { Container, Pod, ProbeKind, ProbeSettings } from '@podwright/contracts';
import {
  closestName,
  containersOf,
  DEFAULT_GRACE_SECONDS,
  formatDuration,
  PROBE_KINDS,
  probeSettings,
  resolvePort,
} from '@podwright/pod-model';
import type { Field } from './schema/field';
import { isRecord } from './schema/shapes';

/** Warns of probes and hooks that are legal and likely to hurt. */
export function warnOfProbes(pod: Pod, root: Field): void {
  const tuned = tunedProbes(pod);
  const counts = unprobedSidecarCounts(pod);
  for (const { container, role, path } of containersOf(pod)) {
    const field = root.at(...path);
    const probes: Partial<Record<ProbeKind, ProbeSettings>> = {};
    for (const kind of PROBE_KINDS) {
      const probe = container[`${kind}Probe`];
      // The spec does not say how a tuned probe behaves.
      if (!probe || tuned(container.name, kind)) continue;
      probes[kind] = probeSettings(probe);
      checkProbe(probes[kind], container, field.at(`${kind}Probe`));
    }
    if (probes.liveness && probes.readiness)
      checkLivenessTolerance(probes.liveness, probes.readiness, field.at('livenessProbe'));
    checkPreStop(container, pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS, field);
    if (role === 'sidecar' && !PROBE_KINDS.some((kind) => container[`${kind}Probe`]) && counts(container.name)) {
      field.warn(
        'unprobed-sidecar',
        `the sidecar ${container.name} has no probe, yet takes the pod out of service whenever it is down`,
        'If the app needs it, give it a readinessProbe. If not, name it in the podwright/readiness-exclude annotation.',
      );
    }
  }
}

function checkProbe(
  { action, timeoutMs, periodMs }: ProbeSettings,
  { name, ports = [] }: Container,
  field: Field,
): void {
  if (timeoutMs > periodMs) {
    const times = `the timeout of ${formatDuration(timeoutMs)} is longer than the period of ${formatDuration(periodMs)}`;
    const message = `${times}, so a hung app is noticed later than the period suggests`;
    field.at('timeoutSeconds').warn('timeout-exceeds-period', message, 'Lower the timeout, or raise periodSeconds.');
  }
  const handler = action.httpGet ? 'httpGet' : 'tcpSocket';
  const port = action[handler]?.port;
  if (typeof port !== 'string' || resolvePort(port, ports)) return;
  const near = closestName(
    port,
    ports.flatMap((each) => each.name ?? []),
  );
  const message = `${name} declares no port named ${port}, so this probe can never run`;
  const fix = near ? `Did you mean ${near}?` : "Add the name to this container's ports, or give the number.";
  field.at(handler, 'port').warn('undeclared-port-name', message, fix);
}

function checkLivenessTolerance(liveness: ProbeSettings, readiness: ProbeSettings, field: Field): void {
  const msToFail = ({ periodMs, failureThreshold }: ProbeSettings): number => periodMs * failureThreshold;
  if (!isDeepStrictEqual(liveness.action, readiness.action)) return;
  if (msToFail(liveness) > msToFail(readiness) || liveness.timeoutMs > readiness.timeoutMs) return;
  field.warn(
    'liveness-same-as-readiness',
    'is the same check as the readiness probe and fails as soon, so a busy container is killed before it can recover',
    'Raise its failureThreshold, or check something that only a restart would mend.',
  );
}

const SLEEP = /(?:^|[\s;&|(/])sleep\s+(\d+(?:\.\d+)?)([smh]?)(?![\w.])/g;
const UNIT_SECONDS: Record<string, number> = { m: 60, h: 3600 };

function checkPreStop({ lifecycle }: Container, graceSeconds: number, field: Field): void {
  let seconds = 0;
  for (const [, count, unit] of (lifecycle?.preStop?.exec?.command ?? []).join(' ').matchAll(SLEEP)) {
    seconds += Number(count) * (UNIT_SECONDS[unit!] ?? 1);
  }
  if (seconds <= graceSeconds) return;
  const message = `sleeps for ${seconds} s of a grace period of ${graceSeconds} s, which leaves the app no time to stop`;
  const fix = `Shorten the sleep, or raise terminationGracePeriodSeconds above ${seconds}.`;
  field.at('lifecycle', 'preStop', 'exec', 'command').warn('prestop-outlasts-grace', message, fix);
}

function tunedProbes({ metadata }: Pod): (container: string, kind: ProbeKind) => boolean {
  let options: unknown;
  try {
    options = JSON.parse(metadata.annotations?.['podwright/probe-options'] ?? '{}');
  } catch {
    // The plugin that owns the annotation reports that.
  }
  return (container, kind) => {
    const probes = isRecord(options) && options[container];
    const tuning = isRecord(probes) && probes[kind];
    return isRecord(tuning) && ['periodMilliseconds', 'timeoutMilliseconds', 'handler'].some((key) => key in tuning);
  };
}

/** Whether a sidecar with no probe has a say in the readiness of a pod that serves. */
function unprobedSidecarCounts({ metadata, spec }: Pod): (name: string) => boolean {
  const policy = (name: string): string => metadata.annotations?.[`podwright/${name}`]?.trim() ?? '';
  const serves = spec.restartPolicy === 'Always' || spec.containers.some((each) => each.ports ?? each.readinessProbe);
  const decided =
    policy('readiness-sidecars') === 'probed-only' || policy('readiness-expression') || policy('pod-readiness-probe');
  const excluded = new Set(
    policy('readiness-exclude')
      .split(',')
      .map((name) => name.trim()),
  );
  return (name) => serves && !decided && !excluded.has(name);
}
