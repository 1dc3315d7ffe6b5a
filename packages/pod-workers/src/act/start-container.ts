import type { ContainerConfig, Image } from '@podwright/contracts';
import type { ActionOf } from '../plan/action';
import { podAddresses } from '../probes/probe-target';
import type { Fact } from '../state/apply';
import { currentInstance } from '../state/record';
import { callSetup, failAs, podContainer, sandboxConfig, type ActContext } from './context';
import { ensureImage } from './pull-image';

const failed = (waiting: string): ((error: unknown) => never) =>
  failAs({ waiting, event: 'Failed', prefix: 'Error: ' });

export async function startContainer(context: ActContext, action: ActionOf<'start'>): Promise<Fact[]> {
  const { deps, state, signal, event } = context;
  const current = currentInstance(state().record, action.container);
  // An earlier try, or an earlier agent, may have created it.
  const { id, facts } =
    current?.attempt === action.attempt ? { id: current.id, facts: [] } : await createContainer(context, action);
  await deps.runtime.startContainer(id, signal).catch(failed('RunContainerError'));
  event({ type: 'Normal', reason: 'Started', container: action.container, message: 'Container started' });
  return facts;
}

async function createContainer(
  context: ActContext,
  { container: name, attempt, sandboxId }: ActionOf<'start'>,
): Promise<{ id: string; facts: Fact[] }> {
  const { deps, signal, event } = context;
  const { runtime } = deps;
  const image = runtime.images && (await ensureImage(context, runtime.images, podContainer(context, name).container));
  const { resources = {} } = podContainer(context, name).container;
  const config = await containerConfig(context, name, attempt, image).catch(failed('CreateContainerConfigError'));
  await context.save();
  const id = await runtime.createContainer(sandboxId, config, signal).catch(failed('CreateContainerError'));
  context.setWaiting();
  event({ type: 'Normal', reason: 'Created', container: name, message: 'Container created' });
  return { id, facts: [{ kind: 'resources-actuated', container: name, attempt, resources }] };
}

export async function containerConfig(
  context: ActContext,
  name: string,
  attempt: number,
  image: Image | undefined,
): Promise<ContainerConfig> {
  const { pod, record } = context.state();
  const { container } = podContainer(context, name);
  const sandbox = await sandboxConfig(context);
  const podIps = podAddresses(context.deps.node, record.sandbox);
  const config = await callSetup(context, 'configuring the container', (setup, signal) =>
    setup.containerConfig({ pod, container, sandbox, podIps, attempt, image, signal }),
  );
  if (!container.targetContainerName) return config;
  const target = currentInstance(context.state().record, container.targetContainerName);
  if (target?.state !== 'running') throw new Error(`target container ${container.targetContainerName} is not running`);
  return { ...config, pidTarget: target.id };
}
