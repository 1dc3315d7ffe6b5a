import type { ContainerStatus, ProbeKind, TerminatedState } from '@podwright/contracts';
import { describeAction, instanceIdOf, probeSettings, type PodContainer } from '@podwright/pod-model';
import { findRow } from '../probe-table';
import { ago, backOffOf, describeExit, excerpt, times, withDetail } from './phrases';
import type { PodRecord } from './pod-record';
import { describeFailures } from './probe-log';

export interface Member extends PodContainer {
  status: ContainerStatus;
}

function nameOf({ container, role }: Member): string {
  return role === 'regular' ? container.name : `${role === 'sidecar' ? role : `${role} container`} ${container.name}`;
}

/** Why an instance ended: `its liveness probe …`, or `it exited with code 1`. */
function whyEnded(record: PodRecord, { container }: Member, exit: TerminatedState): string {
  const instanceId = instanceIdOf(exit.containerID ?? '');
  const kill = record.kills.find((candidate) => candidate.instanceId === instanceId);
  if (kill) return kill.why;
  // The status is all that is left of a kill by an earlier agent.
  if (exit.message?.startsWith('Killed: ')) return excerpt(exit.message.slice('Killed: '.length));
  const said = exit.message?.trim() ? ` (${excerpt(exit.message)})` : '';
  return `it ${describeExit(exit, container.resources?.limits?.memory)}${said}`;
}

/** When its running instance took over from an earlier one. */
export function restartedAt({ status }: Member): number | undefined {
  const startedAt = status.state.running?.startedAt;
  return status.restartCount > 0 && startedAt ? Date.parse(startedAt) : undefined;
}

export function describeRestart(
  record: PodRecord,
  member: Member,
  now: number,
  subject: string = nameOf(member),
): string {
  const exit = member.status.lastState.terminated;
  const clause = `${subject} restarted ${ago(now - (restartedAt(member) ?? now))}`;
  return exit ? `${clause}: ${whyEnded(record, member, exit)}` : clause;
}

/** What keeps a container from being ready, or an init container from being done. */
export function describeWhyNotReady(record: PodRecord, member: Member, now: number): string {
  const { running, terminated } = member.status.state;
  if (terminated) return `${nameOf(member)} has stopped: ${whyEnded(record, member, terminated)}`;
  if (!running) return describeWait(record, member);
  const clause = `${nameOf(member)} ${describeRunning(record, member)}`;
  return restartedAt(member) === undefined ? clause : `${clause}; ${describeRestart(record, member, now, 'it')}`;
}

function describeRunning(record: PodRecord, { container, role, status }: Member): string {
  if (role === 'init') return 'is still running';
  const probe = (kind: ProbeKind): string | undefined => {
    const log = findRow(record.probes, { container: container.name, kind });
    const spec = container[`${kind}Probe`];
    const action = log?.settings.action ?? (spec && probeSettings(spec).action);
    return describeFailures(log) ?? (action && `${kind} probe ${excerpt(describeAction(action))} has not passed yet`);
  };
  const failures = probe(status.started ? 'readiness' : 'startup');
  if (status.started) return failures ? `is running, but its ${failures}` : 'is running, but is not ready';
  if (failures) return `has not started, as its ${failures}`;
  return container.lifecycle?.postStart ? 'has not started, as its postStart hook is still running' : 'is starting';
}

function describeWait(record: PodRecord, member: Member): string {
  const { container, status } = member;
  const { reason, message } = status.state.waiting ?? {};
  const name = nameOf(member);
  const exit = status.lastState.terminated;
  const entries = record.timeline.entries.filter((entry) => entry.container === container.name);
  switch (reason) {
    case 'CrashLoopBackOff': {
      const loop = `${name} is crash-looping (restarted ${times(status.restartCount)}, now waiting ${backOffOf(message) ?? 'a while'})`;
      return exit ? `${loop}: ${whyEnded(record, member, exit)}` : loop;
    }
    case 'ErrImagePull':
    case 'ImagePullBackOff': {
      // While the pull backs off, only the timeline still has the registry's answer.
      const failure = entries.findLast(({ kind, warning }) => kind === 'pull' && warning)?.text;
      const detail = failure?.replace(/^Failed to pull image "[^"]*": /, '') ?? message;
      return withDetail(`the image ${container.image} of ${name} could not be pulled`, detail);
    }
    case 'UnsupportedField':
      return withDetail('it asks for what this node cannot do', message);
    case 'ContainerCreating':
    case 'PodInitializing':
    case undefined: {
      if (message) return withDetail(`${name} cannot start`, message);
      if (entries.at(-1)?.text.startsWith('Pulling')) return `the image ${container.image} of ${name} is being pulled`;
      const last = record.timeline.entries.at(-1);
      const failure = last?.kind === 'event' && last.warning && last.text.startsWith('Failed') ? last.text : undefined;
      return failure
        ? withDetail(`${name} cannot start`, failure.replace(/^Failed\w+: /, ''))
        : `${name} is being created`;
    }
    default:
      return withDetail(`${name} cannot start`, message ?? reason);
  }
}
