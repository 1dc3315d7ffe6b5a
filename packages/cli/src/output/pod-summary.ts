import type { ContainerStatus, Pod, TerminatedState } from '@podwright/contracts';
import { containersOf, containerStatusesOf, hasEnded, isConditionTrue, type Role } from '@podwright/pod-model';
import type { Tone } from './screen';

export interface State {
  text: string;
  tone?: Tone;
}

export interface ContainerRow {
  name: string;
  role: Role;
  status?: ContainerStatus;
}

const UNREMARKABLE_WAITS = ['ContainerCreating', 'PodInitializing'];

export const isTrouble = (reason: string | undefined): boolean => !!reason && !UNREMARKABLE_WAITS.includes(reason);

/** The name, with the namespace where it is not `default`. */
export function labelOf({ name, namespace }: { name: string; namespace?: string }): string {
  return !namespace || namespace === 'default' ? name : `${namespace}/${name}`;
}

/** In the order that they start in. */
export function containerRows(pod: Pod): ContainerRow[] {
  const statuses = new Map(containerStatusesOf(pod.status).map((status) => [status.name, status]));
  return containersOf(pod).map(({ container: { name }, role }) => ({ name, role, status: statuses.get(name) }));
}

function exitState({ exitCode, reason }: TerminatedState): State {
  return { text: reason ?? (exitCode === 0 ? 'Completed' : 'Error'), tone: exitCode === 0 ? 'dim' : 'red' };
}

export function containerState(status: ContainerStatus | undefined): State {
  const { waiting, running, terminated } = status?.state ?? {};
  if (terminated) return exitState(terminated);
  if (running) return status?.started === false ? { text: 'Starting', tone: 'yellow' } : { text: 'Running' };
  return isTrouble(waiting?.reason) ? { text: waiting!.reason!, tone: 'red' } : { text: 'Waiting', tone: 'dim' };
}

/** The word that matters most about a pod, much as in kubectl's STATUS column. */
export function podState(pod: Pod): State {
  const { status = {} } = pod;
  if (hasEnded(status) && pod.metadata.deletionTimestamp) return { text: 'Stopped', tone: 'dim' };
  if (status.phase === 'Succeeded') return { text: 'Completed', tone: 'dim' };
  if (hasEnded(status)) return { text: status.reason ?? 'Failed', tone: 'red' };
  if (pod.metadata.deletionTimestamp) return { text: 'Terminating', tone: 'yellow' };
  const rows = containerRows(pod).filter(({ role }) => role !== 'ephemeral');
  const inits = rows.filter(({ role }) => role !== 'regular');
  const initializing = inits.length > 0 && !isConditionTrue(status, 'Initialized');
  const trouble = rows.map((row) => containerState(row.status)).find(({ tone }) => tone === 'red');
  if (trouble) return { ...trouble, text: `${initializing ? 'Init:' : ''}${trouble.text}` };
  if (initializing) {
    const done = inits.filter((row) => (row.role === 'init' ? row.status?.ready : row.status?.started));
    return { text: `Init:${done.length}/${inits.length}`, tone: 'yellow' };
  }
  if (status.phase !== 'Running') return { text: 'Pending', tone: 'yellow' };
  // A policy or a gate can set this apart from the count of ready containers.
  return isConditionTrue(status, 'Ready') ? { text: 'Running', tone: 'green' } : { text: 'NotReady', tone: 'yellow' };
}

export function readyCount(pod: Pod): string {
  const counted = containerRows(pod).filter(({ role }) => role === 'regular' || role === 'sidecar');
  return `${counted.filter(({ status }) => status?.ready).length}/${counted.length}`;
}

export function restartCount(pod: Pod): number {
  return containerStatusesOf(pod.status).reduce((sum, status) => sum + status.restartCount, 0);
}
