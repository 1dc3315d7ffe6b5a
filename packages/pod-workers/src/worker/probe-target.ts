import { hasCode, PodwrightError, type ContainerPort, type ProbeTarget, type Sandbox } from '@podwright/contracts';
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
 * When the runtime's daemon freezes, every exec probe on the node times out. So a slow command is followed by a call
 * that should be quick, and its timeout is held against the container only if that call was.
 */
function execIn({ runtime, clock }: Surroundings, instanceId: string): ProbeTarget['exec'] {
  return async (command, options) => {
    const patienceMs = options.timeoutMs / 2;
    let isRuntimeWell = false;
    const cancel = clock.after(patienceMs, () => {
      const asked = clock.monotonic();
      runtime.info(options.signal).then(
        () => (isRuntimeWell = clock.monotonic() - asked < patienceMs),
        () => {},
      );
    });
    try {
      return await runtime.exec!(instanceId, command, options);
    } catch (error) {
      if (isRuntimeWell || !hasCode(error, 'timeout')) throw error;
      throw new PodwrightError('unavailable', 'the container runtime did not answer in time', { cause: error });
    } finally {
      cancel();
    }
  };
}
