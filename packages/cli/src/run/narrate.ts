import type { ContainerStatus, Pod, PodEvent, TerminatedState } from '@podwright/contracts';
import { hasEnded, isConditionTrue } from '@podwright/pod-model';
import { containerRows, isTrouble, type ContainerRow } from '../output/pod-summary';

/** Something that happened to a pod or to one of its containers, in a few words. */
export interface Notice {
  container?: string;
  kind: 'start' | 'good' | 'stop' | 'note' | 'detail' | 'warning' | 'bad';
  text: string;
}

export interface SeenInstance {
  containerID: string;
  container: string;
  /** How many came before it. */
  restarts: number;
  exit?: TerminatedState;
}

/** The instances that a status shows, older first. A quick one may never be shown running. */
export function instancesOf(status: ContainerStatus | undefined): SeenInstance[] {
  if (!status) return [];
  const { name: container, state, lastState, restartCount } = status;
  const current = state.waiting ? undefined : (state.terminated?.containerID ?? status.containerID);
  const last = lastState.terminated;
  const instances: SeenInstance[] = [];
  if (last?.containerID && last.containerID !== current) {
    const restarts = Math.max(0, last.containerID === status.containerID ? restartCount : restartCount - 1);
    instances.push({ containerID: last.containerID, container, restarts, exit: last });
  }
  if (current) instances.push({ containerID: current, container, restarts: restartCount, exit: state.terminated });
  return instances;
}

export const neverRan = ({ exit }: SeenInstance): boolean =>
  exit?.reason === 'StartError' || exit?.reason === 'ContainerCannotRun';

export function startNotice({ container, restarts }: SeenInstance, { role }: ContainerRow): Notice {
  const as = { init: ' (init container)', sidecar: ' (sidecar)', regular: '', ephemeral: ' (ephemeral)' }[role];
  return { container, kind: 'start', text: restarts > 0 ? `started again (restart ${restarts})` : `started${as}` };
}

/** `expected` is for an exit that was asked for, whose code is no fault. */
export function exitNotices(container: string, exit: TerminatedState, expected: boolean): Notice[] {
  const reason = exit.reason && !['Completed', 'Error'].includes(exit.reason) ? ` (${exit.reason})` : '';
  const kind = exit.exitCode === 0 || expected ? 'stop' : 'bad';
  const details = (exit.message ?? '').split('\n').filter((line) => line.trim() !== '');
  return [
    { container, kind, text: `exited with code ${exit.exitCode}${reason}` },
    ...details.map((text): Notice => ({ container, kind: 'detail', text })),
  ];
}

/** What changed between two statuses of a pod, apart from starts and exits. */
export function changeNotices(before: Pod | undefined, after: Pod): Notice[] {
  const earlier = new Map(before ? containerRows(before).map(({ name, status }) => [name, status]) : []);
  const waits = containerRows(after).flatMap(({ name, status }): Notice[] => {
    const { reason, message } = status?.state.waiting ?? {};
    if (!isTrouble(reason) || earlier.get(name)?.state.waiting?.reason === reason) return [];
    const wait = reason === 'CrashLoopBackOff' && /^back-off (\S+)/.exec(message ?? '')?.[1];
    const detail = wait ? `waiting ${wait} before the next start` : message;
    return [{ container: name, kind: 'warning', text: [reason, detail].filter(Boolean).join(': ') }];
  });
  const { status = {} } = after;
  if (hasEnded(status)) {
    if (hasEnded(before?.status)) return [];
    if (after.metadata.deletionTimestamp) return [{ kind: 'stop', text: 'Stopped' }];
    if (status.phase === 'Succeeded') return [{ kind: 'good', text: 'Succeeded' }];
    return [{ kind: 'bad', text: ['Failed', status.reason, status.message].filter(Boolean).join(': ') }];
  }
  const ready = isConditionTrue(status, 'Ready');
  if (ready === isConditionTrue(before?.status, 'Ready')) return waits;
  if (ready) return [...waits, { kind: 'good', text: 'Ready' }];
  if (isAboutToStop(after)) return waits;
  const why = status.conditions?.find(({ type }) => type === 'Ready')?.message;
  return [...waits, { kind: 'warning', text: why ? `Not ready: ${why}` : 'Not ready' }];
}

/** Whether what still runs is about to be stopped: the pod was told to stop, or its work is done. */
export function isAboutToStop(pod: Pod): boolean {
  if (pod.metadata.deletionTimestamp || hasEnded(pod.status)) return true;
  const { restartPolicy } = pod.spec;
  const isDone = ({ state: { terminated } }: ContainerStatus): boolean =>
    !!terminated && (restartPolicy === 'Never' || (restartPolicy === 'OnFailure' && terminated.exitCode === 0));
  return pod.status?.containerStatuses?.every(isDone) ?? false;
}

// Statuses show these too, with more detail.
const SHOWN_IN_STATUS = ['Created', 'Started', 'BackOff', 'Failed', 'ErrImageNeverPull', 'InspectFailed'];
const ROUTINE = /^Stopping container |already present on machine/;

export function eventNotice({ involvedObject, type, reason, message }: PodEvent): Notice | undefined {
  if (SHOWN_IN_STATUS.includes(reason) || (type === 'Normal' && ROUTINE.test(message))) return undefined;
  const container = /\{(.+)\}$/.exec(involvedObject.fieldPath ?? '')?.[1];
  return { container, kind: type === 'Warning' ? 'warning' : 'note', text: message.trim() };
}
