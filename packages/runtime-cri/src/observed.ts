import type { Exit, Instance, Sandbox } from '@podwright/contracts';
import type * as cri from './generated/cri';
import { ANNOTATION, LABEL } from './labels';

const STATES: Record<string, Instance['state']> = {
  CONTAINER_CREATED: 'created',
  CONTAINER_RUNNING: 'running',
  CONTAINER_EXITED: 'exited',
};

export const toMs = (nanoseconds: number): number => Math.floor(nanoseconds / 1e6);
const toCount = (text?: string): number | undefined => (text && /^\d+$/.test(text) ? Number(text) : undefined);

export function toSandbox(listed: cri.PodSandbox, status: cri.PodSandboxStatus): Sandbox {
  const isReady = listed.state === 'SANDBOX_READY' && status.state === 'SANDBOX_READY';
  const hostNetwork = status.linux?.namespaces?.options?.network === 'NODE';
  const { network } = status;
  return {
    id: listed.id,
    attempt: listed.metadata?.attempt ?? 0,
    state: isReady ? 'ready' : 'stopped',
    createdAt: toMs(listed.createdAt),
    // A stopped sandbox's address may be another pod's by now.
    ips: isReady && !hostNetwork && network?.ip ? [network, ...network.additionalIps].map(({ ip }) => ip) : [],
    hostNetwork,
    annotations: listed.annotations,
  };
}

function toExit({ exitCode, finishedAt, reason, message }: cri.ContainerStatus): Exit {
  return { code: exitCode, finishedAt: toMs(finishedAt), reason: reason || undefined, message: message || undefined };
}

/** A start that was cut off at its last step may have run the command, which must then not be run again. */
function startOf({ startedAt, finishedAt, message }: cri.ContainerStatus): number | undefined {
  return toMs(startedAt || (message.includes('failed to start containerd task') ? finishedAt : 0)) || undefined;
}

export function toInstance(sandboxId: string, status: cri.ContainerStatus): Instance {
  const { annotations } = status;
  const state = STATES[status.state] ?? 'unknown';
  const messagePath = annotations[ANNOTATION.messagePath];
  return {
    id: status.id,
    sandboxId,
    name: status.labels[LABEL.containerName] ?? status.metadata?.name ?? '',
    attempt: toCount(annotations[ANNOTATION.restartCount]) ?? status.metadata?.attempt ?? 0,
    hash: annotations[ANNOTATION.hash] ?? '',
    state,
    image: status.image?.image ?? '',
    imageId: status.imageRef || undefined,
    createdAt: toMs(status.createdAt),
    startedAt: startOf(status),
    exit: state === 'exited' ? toExit(status) : undefined,
    terminationMessageFile: status.mounts.findLast(({ containerPath }) => containerPath === messagePath)?.hostPath,
    logFile: status.logPath || undefined,
    gracePeriodSeconds: toCount(annotations[ANNOTATION.deletionGrace] ?? annotations[ANNOTATION.grace]),
  };
}
