import type { SandboxConfig } from '@podwright/contracts';
import type { Deps } from '../deps';
import { checkSandbox } from './features';
import { identify } from './labels';
import { writeResolvConf } from './resolv-conf';
import { sandboxSpec } from './specs';

// As on the kubelet: losing the pause container costs the whole pod, and frees next to nothing.
const PAUSE_OOM_SCORE = -998;

export async function createSandbox(deps: Deps, config: SandboxConfig, signal: AbortSignal): Promise<string> {
  const { locality, inventory, lifecycle, pause } = deps;
  const { pod, attempt, annotations, probePorts } = config;
  await checkSandbox(deps, config, signal);
  const relays = config.namespaces.network === 'pod' && probePorts.length > 0 && (await locality.needsRelays(signal));
  const relayedPorts = relays ? [...new Set(probePorts)] : [];
  const identity = identify(inventory.owner, { kind: 'sandbox', pod, attempt, annotations, relayedPorts });
  const oomScore = await locality.allowedOomScore(PAUSE_OOM_SCORE);
  const spec = { ...sandboxSpec(config, { image: pause.name, relayedPorts, oomScore }), Labels: config.labels };

  await writeResolvConf(config);
  const id = await pause.use(() => lifecycle.create(identity, spec, signal), signal);
  try {
    await lifecycle.start(id, signal);
    return id;
  } catch (error) {
    // If this fails too, the agent finds a stopped sandbox and removes it.
    await lifecycle.remove(id, signal).catch(() => {});
    throw error;
  }
}

export async function stopSandbox({ inventory, lifecycle }: Deps, id: string, signal: AbortSignal): Promise<void> {
  const running = (await inventory.instancesIn(id, signal)).filter((member) => member.running);
  for (const member of running) await lifecycle.stop(member.id, { graceMs: 0, signal });
  await lifecycle.stop(id, { graceMs: 0, signal });
}

export async function removeSandbox({ inventory, lifecycle }: Deps, id: string, signal: AbortSignal): Promise<void> {
  for (const member of await inventory.instancesIn(id, signal)) await lifecycle.remove(member.id, signal);
  await lifecycle.remove(id, signal);
}
