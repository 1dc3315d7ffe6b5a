import type { Container, ContainerConfig, Image } from '@podwright/contracts';
import type { ActionOf } from '../plan/action';
import { runOf } from '../record/record';
import { probeTarget } from '../worker/probe-target';
import { callSetup, failAs, sandboxConfig, subjectOf, type ActContext } from './context';
import { ensureImage } from './pull-image';

const failed = (waiting: string): ((error: unknown) => never) =>
  failAs({ waiting, event: 'Failed', prefix: 'Error: ' });

export async function startContainer(context: ActContext, action: ActionOf<'start'>): Promise<void> {
  const { around, state, signal, event } = context;
  const run = runOf(state.record, action.container);
  // An earlier try, or an earlier agent, may have got half way.
  const id = run?.attempt === action.attempt ? run.id : await createContainer(context, action);
  await around.runtime.startContainer(id, signal).catch(failed('RunContainerError'));
  event({ type: 'Normal', reason: 'Started', container: action.container, message: 'Container started' });
}

async function createContainer(context: ActContext, action: ActionOf<'start'>): Promise<string> {
  const { around, signal, event } = context;
  const { runtime } = around;
  const { container } = subjectOf(context, action.container);
  const image = runtime.images && (await ensureImage(context, runtime.images, container));
  const config = await containerConfig(context, container, action.attempt, image).catch(
    failed('CreateContainerConfigError'),
  );
  await context.save();
  const id = await runtime.createContainer(action.sandboxId, config, signal).catch(failed('CreateContainerError'));
  context.hold();
  event({ type: 'Normal', reason: 'Created', container: container.name, message: 'Container created' });
  return id;
}

export async function containerConfig(
  context: ActContext,
  container: Container,
  attempt: number,
  image: Image | undefined,
): Promise<ContainerConfig> {
  const { pod, record } = context.state;
  const sandbox = await sandboxConfig(context, record.sandbox?.attempt ?? 0);
  const podIps = probeTarget(context.around, record.sandbox).addresses;
  const config = await callSetup(context, 'configuring the container', (setup, signal) =>
    setup.containerConfig({ pod, container, sandbox, podIps, attempt, image, signal }),
  );
  if (!container.targetContainerName) return config;
  const target = runOf(context.state.record, container.targetContainerName);
  if (target?.state !== 'running') throw new Error(`target container ${container.targetContainerName} is not running`);
  return { ...config, pidTarget: target.id };
}
