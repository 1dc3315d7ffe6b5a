import {
  hasCode,
  PodwrightError,
  withDeadline,
  type ContainerPort,
  type ProbeTarget,
  type Sandbox,
} from '@podwright/contracts';
import type { Surroundings } from '../options';

/** How to reach a pod, and with `instanceId` one of its containers. */
export function probeTarget(
  around: Surroundings,
  sandbox: Sandbox | undefined,
  ports?: ContainerPort[],
  instanceId?: string,
): ProbeTarget {
  return {
    addresses: sandbox?.hostNetwork ? around.node.ips : (sandbox?.ips ?? []),
    ports,
    relays: sandbox?.relays,
    exec: instanceId !== undefined && around.runtime.exec ? execIn(around, instanceId) : undefined,
  };
}

/**
 * When the runtime's daemon freezes, every exec probe on the node times out. So the runtime's pulse is taken while a
 * command is slow and once it has timed out, and the timeout counts against the container only if it was quick each time.
 */
function execIn({ runtime, clock, pulse }: Surroundings, instanceId: string): ProbeTarget['exec'] {
  return async (command, options) => {
    const { timeoutMs, signal } = options;
    const patience = { clock, signal, ms: timeoutMs / 2, what: "the runtime's pulse" };
    const pulses: Promise<number>[] = [];
    const takePulse = (): void => void pulses.push(withDeadline(patience, pulse).catch(() => Infinity));
    const cancels = [timeoutMs / 4, timeoutMs / 2].map((ms) => clock.after(ms, takePulse));
    try {
      return await runtime.exec!(instanceId, command, options);
    } catch (error) {
      if (!hasCode(error, 'timeout')) throw error;
      takePulse();
      if (Math.max(...(await Promise.all(pulses))) < patience.ms) throw error;
      throw new PodwrightError('unavailable', 'the container runtime did not answer in time', { cause: error });
    } finally {
      for (const cancel of cancels) cancel();
    }
  };
}
