import {
  hasCode,
  PodwrightError,
  withDeadline,
  type ContainerPort,
  type NodeIdentity,
  type ProbeTarget,
  type Sandbox,
} from '@podwright/contracts';
import { sortPodIps } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';

export const podAddresses = (node: NodeIdentity, sandbox: Sandbox | undefined): string[] =>
  sandbox?.hostNetwork ? node.ips : sortPodIps(sandbox?.ips ?? [], node.ips);

/** How to reach a pod, and with `instanceId` one of its containers. */
export function probeTarget(
  deps: WorkerDeps,
  sandbox: Sandbox | undefined,
  ports?: ContainerPort[],
  instanceId?: string,
): ProbeTarget {
  return {
    addresses: podAddresses(deps.node, sandbox),
    ports,
    relays: sandbox?.relays,
    exec: instanceId !== undefined && deps.runtime.exec ? execIn(deps, instanceId) : undefined,
  };
}

/**
 * When the runtime's daemon stalls, every exec probe on the node times out. So the runtime's latency is measured while a
 * command is slow and once it has timed out, and the timeout counts against the container only if it was quick each time.
 */
function execIn({ runtime, clock, runtimeLatency }: WorkerDeps, instanceId: string): ProbeTarget['exec'] {
  return async (command, options) => {
    const { timeoutMs, signal } = options;
    const limit = { clock, signal, ms: timeoutMs / 2, what: "the runtime's answer" };
    const latencies: Promise<number>[] = [];
    const measure = (): void => void latencies.push(withDeadline(limit, runtimeLatency).catch(() => Infinity));
    const cancels = [timeoutMs / 4, timeoutMs / 2].map((ms) => clock.after(ms, measure));
    try {
      return await runtime.exec!(instanceId, command, options);
    } catch (error) {
      if (!hasCode(error, 'timeout')) throw error;
      measure();
      if (Math.max(...(await Promise.all(latencies))) < limit.ms) throw error;
      throw new PodwrightError('unavailable', 'the container runtime did not answer in time', { cause: error });
    } finally {
      for (const cancel of cancels) cancel();
    }
  };
}
