import type { PodCondition, PodView } from '@podwright/contracts';
import { containersOf, containerStatusesOf, isConditionTrue } from '@podwright/pod-model';
import { findRow } from '../probe-table';
import { describeHoldUp, describeRestart, restartedAt, type Member } from './container-clauses';
import { withDetail } from './phrases';
import type { PodRecord } from './pod-record';
import { describeTrouble } from './probe-log';

/** One sentence: why the pod is not Ready, or else why it last restarted. */
export function summarize(record: PodRecord, { pod, stage }: PodView, now: number): string {
  const { name } = pod.metadata;
  const { phase, message, conditions } = pod.status;
  const statuses = containerStatusesOf(pod.status);
  const members = containersOf(pod).flatMap((member): Member[] => {
    const status = statuses.find((candidate) => candidate.name === member.container.name);
    return status && member.role !== 'ephemeral' ? [{ ...member, status }] : [];
  });
  const holdUp = (member: Member | undefined): string | undefined => member && describeHoldUp(record, member, now);
  const because = (clause: string, why: string | undefined): string => (why ? `${clause}: ${why}` : clause);

  if (phase === 'Succeeded') return `${name} has completed`;
  if (message?.startsWith(REJECTED)) return withDetail(`${name} was rejected`, message.slice(REJECTED.length));
  if (phase === 'Failed') {
    const ended = members.filter(({ role, status }) => role !== 'sidecar' && status.state.terminated);
    const culprit = ended.find(({ status }) => status.state.terminated?.exitCode) ?? ended.at(-1);
    return message ? withDetail(`${name} has failed`, message) : because(`${name} has failed`, holdUp(culprit));
  }
  if (stage !== 'active') {
    const running = statuses.filter(({ state }) => state.running).map((status) => status.name);
    return because(
      `${name} is terminating`,
      running.length > 0 ? `waiting for ${running.join(', ')} to exit` : undefined,
    );
  }

  const ready = conditions?.find(({ type }) => type === 'Ready');
  const unready = members.filter(({ role, status }) => role !== 'init' && !status.ready).sort(worstFirst);
  if (ready?.status === 'True') {
    // A policy may keep a pod Ready while one of its containers is not.
    if (unready[0]) return `${name} is Ready, though ${holdUp(unready[0])}`;
    const [latest] = members.filter(restartedAt).sort((a, b) => restartedAt(b)! - restartedAt(a)!);
    return latest ? describeRestart(record, latest, now) : `${name} is Ready`;
  }

  const notReady = `${name} is not Ready`;
  const initializing = isConditionTrue(pod.status, 'Initialized') ? undefined : members.find(holdsInitBack);
  if (initializing) return because(notReady, holdUp(initializing));
  if (ready?.reason === 'ReadinessGatesNotReady') return because(notReady, describeGates(ready));
  if (ready?.reason === 'ContainersNotReady' || !ready) {
    // The message leaves out the containers that a policy does not count.
    const counted = [...(ready?.message ?? '').matchAll(/\[(.*?)\]/g)].flatMap(([, names]) => names!.split(' '));
    const culprit = unready.find(({ container }) => counted.includes(container.name)) ?? unready[0];
    if (culprit) return because(notReady, holdUp(culprit));
  }
  const verdict = describePolicy(record, ready);
  return `${notReady}: ${unready[0] ? `${verdict}; ${holdUp(unready[0])}` : verdict}`;
}

const REJECTED = 'Pod was rejected: ';

function holdsInitBack({ role, status }: Member): boolean {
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
  const trouble =
    describeTrouble(findRow(record.probes, { kind: 'startup' })) ??
    describeTrouble(findRow(record.probes, { kind: 'readiness' }));
  if (trouble) return `its pod-level ${trouble}`;
  return withDetail('a readiness policy holds it back', ready?.message ?? ready?.reason);
}
