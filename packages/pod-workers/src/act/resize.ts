import type { Pod } from '@podwright/contracts';
import { amountOf } from '@podwright/pod-model';
import type { ActionOf } from '../plan/action';
import type { Fact } from '../state/apply';
import { withPeakLimits } from '../state/resources';
import { callSetup, podContainer, SyncError, type ActContext } from './context';

/** Each step may be repeated, so an agent that dies during one leaves the next agent to do it again. */
export async function resize(context: ActContext, { step, revision, ids = [] }: ActionOf<'resize'>): Promise<Fact[]> {
  const { pod, record } = context.state();
  // The next agent must know of the new resources before anything has them.
  await context.save();
  try {
    switch (step) {
      case 'grow-cgroup':
        await resizeCgroup(context, withPeakLimits(pod, record));
        return [{ kind: 'cgroup-grown', revision }];
      case 'update-containers':
        return await updateContainers(context, ids);
      case 'shrink-cgroup':
        await resizeCgroup(context, pod);
        context.event({ type: 'Normal', reason: 'ResizeCompleted', message: `Pod resize completed: ${summary(pod)}` });
        return [{ kind: 'cgroup-shrunk', revision }];
    }
  } catch (error) {
    throw new SyncError({ event: 'ResizeError' }, error);
  }
}

const resizeCgroup = (context: ActContext, pod: Pod): Promise<void> =>
  callSetup(context, "resizing the pod's cgroup", async (setup, signal) => setup.resize?.(pod, signal));

async function updateContainers(context: ActContext, ids: string[]): Promise<Fact[]> {
  const facts: Fact[] = [];
  for (const id of ids) {
    try {
      facts.push(...(await updateContainer(context, id)));
    } catch (error) {
      // The containers that were updated are reported first. This one is tried again, and its error shown then.
      if (facts.length === 0) throw error;
      break;
    }
  }
  return facts;
}

async function updateContainer(context: ActContext, id: string): Promise<Fact[]> {
  const { deps, signal } = context;
  const { runtime, setup } = deps;
  const { pod, record } = context.state();
  const { name, current, resources, actuated } = record.containers.find((own) => own.current?.id === id) ?? {};
  if (!name || !current || !resources) return [];
  if (!runtime.updateResources || !setup.containerResources) throw new Error('this node can no longer resize a pod');
  const limits = setup.containerResources(pod, podContainer(context, name).container);

  // Under cgroup v2, a limit below what the container uses would have it killed.
  const limit = amountOf(resources, 'limits', 'memory');
  if (limit > 0 && limit < (amountOf(actuated?.resources, 'limits', 'memory') || Infinity)) {
    const used = (await runtime.stats?.usage(id, signal))?.workingSetBytes ?? 0;
    if (used >= limit)
      throw new Error(`cannot decrease memory limits: container ${name} uses more than ${limit} bytes`);
  }
  await runtime.updateResources(id, limits, signal);
  return [{ kind: 'resources-actuated', container: name, attempt: current.attempt, resources }];
}

function summary({ spec }: Pod): string {
  const [containers, initContainers] = [spec.containers, spec.initContainers].map((list) =>
    list?.map(({ name, resources }) => ({ name, resources })),
  );
  return JSON.stringify({ initContainers, containers });
}
