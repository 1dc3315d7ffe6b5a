import type { PodCondition, PodView } from '@podwright/contracts';
import { containersOf, containerStatusesOf, isConditionTrue } from '@podwright/pod-model';
import { findRow } from '../probe-table';
import { describeWhyNotReady, describeRestart, restartedAt, type Member } from './container-clauses';
import { describeFlapping } from './flapping';
import { excerpt, withDetail } from './phrases';
import type { PodRecord } from './pod-record';
import { describeFailures } from './probe-log';

/** One sentence: why the pod keeps losing readiness, or is not Ready, or else why it last restarted. */
export function summarize(record: PodRecord, view: PodView, now: number): string {
  const { metadata, status } = view.pod;
  const flapping = describeFlapping(record, view, now);
  const state = flapping
    ? `${metadata.name} ${flapping}; it is ${isConditionTrue(status, 'Ready') ? '' : 'not '}Ready now`
    : describeState(record, view, now);
  const resize = status.conditions?.find(({ type, message }) => type.startsWith('PodResize') && message);
  return resize ? withDetail(`${state}; its resize has not been made`, resize.message) : state;
}

function describeState(record: PodRecord, { pod, stage }: PodView, now: number): string {
  const { name } = pod.metadata;
  const { phase, reason, message, conditions } = pod.status;
  const statuses = containerStatusesOf(pod.status);
  const members = containersOf(pod).flatMap((member): Member[] => {
    const status = statuses.find((candidate) => candidate.name === member.container.name);
    return status && member.role !== 'ephemeral' ? [{ ...member, status }] : [];
  });
  const whyNotReady = (member: Member | undefined): string | undefined =>
    member && describeWhyNotReady(record, member, now);
  const because = (clause: string, why: string | undefined): string => (why ? `${clause}: ${why}` : clause);

  if (message?.startsWith(UNRELEASED))
    return withDetail(`${name} has stopped, but cannot be released`, message.slice(UNRELEASED.length));
  if (phase === 'Succeeded') return `${name} has completed`;
  if (message?.startsWith(REJECTED)) return withDetail(`${name} was rejected`, message.slice(REJECTED.length));
  if (reason === 'Evicted' || conditions?.some(({ type }) => type === 'DisruptionTarget')) {
    const why = reason && reason !== 'Evicted' ? ` (${reason})` : '';
    return withDetail(`${name} ${phase === 'Failed' ? 'was' : 'is being'} evicted${why}`, message);
  }
  if (phase === 'Failed') {
    const ended = members.filter(({ role, status }) => role !== 'sidecar' && status.state.terminated);
    const culprit = ended.find(({ status }) => status.state.terminated?.exitCode) ?? ended.at(-1);
    return message ? withDetail(`${name} has failed`, message) : because(`${name} has failed`, whyNotReady(culprit));
  }
  if (stage !== 'active') {
    const running = statuses.filter(({ state }) => state.running).map((status) => status.name);
    return because(
      `${name} is terminating${message ? ` (${excerpt(message)})` : ''}`,
      running.length > 0 ? `waiting for ${running.join(', ')} to exit` : undefined,
    );
  }
  if (phase === 'Pending' && message) return withDetail(`${name} is pending`, message);

  const ready = conditions?.find(({ type }) => type === 'Ready');
  const unready = members.filter(({ role, status }) => role !== 'init' && !status.ready).sort(worstFirst);
  if (ready?.status === 'True') {
    // A policy may keep a pod Ready while one of its containers is not.
    if (unready[0]) return `${name} is Ready, though ${whyNotReady(unready[0])}`;
    const [latest] = members.filter(restartedAt).sort((a, b) => restartedAt(b)! - restartedAt(a)!);
    return latest ? describeRestart(record, latest, now) : `${name} is Ready`;
  }

  const notReady = `${name} is not Ready`;
  const initializing = isConditionTrue(pod.status, 'Initialized') ? undefined : members.find(blocksInitialization);
  if (initializing) return because(notReady, whyNotReady(initializing));
  if (ready?.reason === 'ReadinessGatesNotReady') return because(notReady, describeGates(ready));
  if (ready?.reason === 'ContainersNotReady' || !ready) {
    // The message leaves out the containers that a policy does not count.
    const counted = [...(ready?.message ?? '').matchAll(/\[(.*?)\]/g)].flatMap(([, names]) => names!.split(' '));
    const culprit = unready.find(({ container }) => counted.includes(container.name)) ?? unready[0];
    if (culprit) return because(notReady, whyNotReady(culprit));
  }
  const verdict = describePolicy(record, ready);
  return `${notReady}: ${unready[0] ? `${verdict}; ${whyNotReady(unready[0])}` : verdict}`;
}

const REJECTED = 'Pod was rejected: ';
const UNRELEASED = 'Failed to release the pod: ';

function blocksInitialization({ role, status }: Member): boolean {
  return role === 'init' ? status.state.terminated?.exitCode !== 0 : role === 'sidecar' && !status.started;
}

/** A container that cannot run explains more than one that is only waiting its turn, or that needs the other. */
function worstFirst(a: Member, b: Member): number {
  const isStuck = ({ status: { state } }: Member): number =>
    Number(state.terminated !== undefined || state.waiting?.message !== undefined);
  return isStuck(b) - isStuck(a);
}

function describeGates({ message = '' }: PodCondition): string {
  const gates = [...message.matchAll(/readiness gate ("[^"]*") (?:does not exist|is not "True", but (\w+))/g)];
  const clauses = gates.map(
    ([, gate, status]) => `its readiness gate ${gate} ${status ? `is ${status}` : 'has not been set'}`,
  );
  return clauses.join(', and ') || withDetail('a readiness gate is closed', message);
}

function describePolicy(record: PodRecord, ready: PodCondition | undefined): string {
  const failures =
    describeFailures(findRow(record.probes, { kind: 'startup' })) ??
    describeFailures(findRow(record.probes, { kind: 'readiness' }));
  if (failures) return `its pod-level ${failures}`;
  return withDetail('a readiness policy holds it back', ready?.message ?? ready?.reason);
}
