import { PodwrightError, type ContainerConfig } from '@podwright/contracts';
import type { Deps } from '../deps';
import { checkContainer } from './features';
import { identify, runIdOf } from './labels';
import { containerSpec } from './specs';

export async function createInstance(
  deps: Deps,
  sandboxId: string,
  config: ContainerConfig,
  signal: AbortSignal,
): Promise<string> {
  const { daemon, locality, inventory, lifecycle, logRotation } = deps;
  const { name, attempt, hash, image, gracePeriodSeconds, mounts, spec } = config;
  if ((await inventory.get(sandboxId, signal)).sandbox?.state !== 'ready') {
    throw new PodwrightError('operation-failed', `Cannot create ${name}: its sandbox ${sandboxId} is not running`);
  }
  await checkContainer(deps, config, signal);
  const identity = identify(inventory.owner, {
    kind: 'instance',
    pod: config.sandbox.pod,
    sandboxId,
    name,
    attempt,
    hash,
    image,
    gracePeriodSeconds,
    terminationMessageFile: mounts.find(({ containerPath }) => containerPath === spec.terminationMessagePath)?.hostPath,
  });
  const oomScore = await locality.allowedOomScore(config.resources.oomScoreAdjust ?? 0);
  const isOfNode = runIdOf(inventory.owner) === undefined;
  const noSwappiness = isOfNode && (await daemon.info(signal)).CgroupVersion === '1';
  const placement = { sandboxId, oomScore, noSwappiness, logRotation };
  return lifecycle.create(identity, await containerSpec(config, placement), signal);
}
