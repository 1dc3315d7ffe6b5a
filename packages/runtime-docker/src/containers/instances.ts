import { PodwrightError, type ContainerConfig } from '@podwright/contracts';
import type { Parts } from '../parts';
import { identify } from './labels';
import { containerSpec } from './specs';

export async function createInstance(
  { reach, inventory, lifecycle, logRotation }: Parts,
  sandboxId: string,
  config: ContainerConfig,
  signal: AbortSignal,
): Promise<string> {
  const { name, attempt, hash, image, gracePeriodSeconds, mounts, spec } = config;
  if ((await inventory.get(sandboxId, signal)).sandbox?.state !== 'ready') {
    throw new PodwrightError('operation-failed', `Cannot create ${name}: its sandbox ${sandboxId} is not running`);
  }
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
  const oomScore = await reach.allowedOomScore(config.resources.oomScoreAdjust ?? 0);
  return lifecycle.create(identity, await containerSpec(config, { sandboxId, oomScore, logRotation }), signal);
}
