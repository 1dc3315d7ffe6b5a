import type { PodView } from '@podwright/contracts';
import { containerStatusesOf, describeAction, hasEnded, isConditionTrue } from '@podwright/pod-model';
import { findRow } from '../probe-table';
import { excerpt } from './phrases';
import type { PodRecord } from './pod-record';

const WINDOW_MINUTES = 5;
const WINDOW_MS = WINDOW_MINUTES * 60_000;
const LEAST_LOSSES = 2;

export interface ReadinessLosses {
  /** Those within the window of the last one, oldest first. */
  times: number[];
  /** Of the last one. */
  cause?: string;
}

const isActive = ({ pod, stage }: PodView): boolean => stage === 'active' && !hasEnded(pod.status);

/** Called with a new view, before the record takes it. */
export function noteReadiness(record: PodRecord, view: PodView, at: number): void {
  const wasReady = isConditionTrue(record.view?.pod.status, 'Ready');
  if (!wasReady || isConditionTrue(view.pod.status, 'Ready') || !isActive(view)) return;
  // A restart explains itself better.
  if (hasStoppedContainer(view) || instancesOf(view) !== instancesOf(record.view!)) return;
  const { times } = record.losses;
  times.push(at);
  while (at - times[0]! > WINDOW_MS) times.shift();
  record.losses.cause = causeOf(record, view);
}

function causeOf({ probes }: PodRecord, view: PodView): string {
  const { spec, status } = view.pod;
  const ready = status.conditions?.find(({ type }) => type === 'Ready');
  const unready = containerStatusesOf(status).filter((each) => each.state.running && !each.ready);
  const suspects = ready?.reason === 'PodProbeNotReady' ? [undefined] : unready.map(({ name }) => name);
  const log = suspects
    .map((container) => findRow(probes, { container, kind: 'readiness' }))
    .find((it) => it?.lastFailure);
  if (!log) return excerpt(ready?.message ?? ready?.reason ?? 'a readiness policy withdrew it');
  const where =
    log.container && (spec.containers.length > 1 || spec.initContainers?.length) ? ` (container ${log.container})` : '';
  return `${excerpt(describeAction(log.settings.action))} ${log.lastFailure!.replace(/^got status /, 'got ')}${where}`;
}

const instancesOf = ({ pod }: PodView): string =>
  containerStatusesOf(pod.status)
    .map(({ containerID }) => containerID)
    .join();

function hasStoppedContainer({ pod: { status } }: PodView): boolean {
  const isDown = containerStatusesOf(status).some(({ state }) => state.waiting);
  return isDown || (status.containerStatuses ?? []).some(({ state }) => state.terminated?.exitCode);
}

/** `lost readiness 7 times in 5 minutes: GET /ready got 404`, or nothing if the pod is not flapping. */
export function describeFlapping({ losses }: PodRecord, view: PodView, now: number): string | undefined {
  const count = losses.times.filter((at) => now - at <= WINDOW_MS).length;
  if (count < LEAST_LOSSES || !isActive(view) || hasStoppedContainer(view)) return undefined;
  return `lost readiness ${count} times in ${WINDOW_MINUTES} minutes: ${losses.cause}`;
}
