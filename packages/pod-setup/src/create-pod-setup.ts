import { setMaxListeners } from 'node:events';
import { rmdirSync } from 'node:fs';
import {
  onAbort,
  PodwrightError,
  type Pod,
  type PodSetup,
  type Problem,
  type SetupContext,
} from '@podwright/contracts';
import { describePod, formatPath } from '@podwright/pod-model';
import { createPodCgroups } from './cgroups/pod-cgroups';
import { containerConfig, type PreparedPod } from './container/container-config';
import { createPodObjects } from './container/pod-objects';
import { readTerminationMessage } from './container/termination-message';
import type { Layout } from './layout';
import { makePrivateFolder, namesIn } from './machine/files';
import type { PodSetupOptions } from './options';
import { pullCredentials } from './pull-credentials';
import { removeFolders, removeVolumes } from './removal';
import { sandboxConfig } from './sandbox/sandbox-config';
import { checkSupport } from './support/check-support';
import { createPodVolumes } from './volumes/pod-volumes';
import { createWorkshop, type Workshop } from './workshop';

export function createPodSetup(context: SetupContext, options: PodSetupOptions = {}): PodSetup {
  const workshop = createWorkshop(context, options);
  const { layout, runtime } = workshop;
  const { capabilities } = runtime;
  const cgroups =
    options.cgroups && capabilities.resourceLimits ? createPodCgroups(workshop, options.cgroups) : undefined;
  const prepared = new Map<string, PreparedPod>();

  onAbort(context.signal, () => {
    for (const uid of prepared.keys()) void stopFollowing(uid);
    if (options.rootDirectory === undefined) removeIfEmpty(layout);
  });

  function follow(pod: Pod): PreparedPod {
    const isClustered = context.objects?.token !== undefined && capabilities.outlivesAgent;
    const objects = context.objects && isClustered ? createPodObjects(workshop, context.objects, pod) : undefined;
    return { volumes: createPodVolumes(workshop, pod), objects };
  }

  async function stopFollowing(uid: string): Promise<void> {
    await Promise.all([prepared.get(uid)?.volumes.stop(), prepared.get(uid)?.objects?.stop()]);
  }

  const workshopFor = ({ metadata }: Pod): Workshop => ({
    ...workshop,
    objects: prepared.get(metadata.uid)?.objects ?? context.objects,
  });

  function requireSupport(pod: Pod): void {
    const { problems, notices } = checkSupport(pod, {
      capabilities,
      hasImages: runtime.images !== undefined,
      hasExec: runtime.exec !== undefined,
      hasCluster: context.objects?.token !== undefined,
      hasPodCgroups: cgroups !== undefined,
      canMount: workshop.mounter !== undefined,
      volumeKinds: Object.keys(context.volumeKinds),
      allowedUnsafeSysctls: options.allowedUnsafeSysctls,
    });
    if (problems.length > 0) throw new PodwrightError('unsupported', describe(problems));
    if (options.announceNotices && notices.length > 0 && !prepared.has(pod.metadata.uid)) {
      context.recordEvent(pod, { type: 'Normal', reason: 'FieldNotHonoured', message: describe(notices) });
    }
  }

  async function release(uid: string, signal: AbortSignal): Promise<void> {
    shareWidely(signal);
    await stopFollowing(uid);
    prepared.delete(uid);
    await Promise.all([removeVolumes(workshop, uid, signal), cgroups?.remove(uid, signal)]);
  }

  return {
    async prepare(pod, signal) {
      const { uid } = pod.metadata;
      context.signal.throwIfAborted();
      requireSupport(pod);
      shareWidely(signal);
      if (!prepared.has(uid)) prepared.set(uid, follow(pod));
      const { volumes, objects } = prepared.get(uid)!;
      // The folder comes first: it is what tells a later agent that there is a cgroup to remove.
      if (capabilities.mounts || cgroups) await makePrivateFolder(layout.scratch(uid));
      objects?.readAhead();
      const steps = capabilities.mounts ? [volumes.setUp(pod, signal)] : [];
      if (cgroups) steps.push(cgroups.ensure(pod, signal));
      // Neither may still be at work when the caller tries again.
      await Promise.allSettled(steps);
      await Promise.all(steps);
    },
    sandboxConfig: async (pod, attempt) => ({
      ...(await sandboxConfig(workshop, pod, attempt)),
      cgroupParent: cgroups?.parentFor(pod),
    }),
    async containerConfig(request) {
      const pod = prepared.get(request.pod.metadata.uid);
      if (pod) return containerConfig(workshopFor(request.pod), request, pod);
      throw new PodwrightError('conflict', `${describePod(request.pod.metadata)} is not prepared. Call prepare first`);
    },
    pullCredentials: (pod, image, signal) => pullCredentials(workshopFor(pod), { pod, image, signal }),
    terminationMessage: readTerminationMessage,
    release,
    async remove(uid, signal) {
      await release(uid, signal);
      await removeFolders(workshop, uid, signal);
    },
    list: () => namesIn(layout.pods),
  };
}

/** Each of a pod's volumes listens to the one signal, and Node takes more than ten listeners for a leak. */
function shareWidely(signal: AbortSignal): void {
  setMaxListeners(0, signal);
}

function describe(problems: Problem[]): string {
  return problems.map(({ path, message }) => `${formatPath(path)}: ${message}`).join('; ');
}

/** Synchronous, because the process may be about to exit. */
function removeIfEmpty({ pods, logs, root }: Layout): void {
  for (const folder of [pods, logs, root].filter((path) => path.startsWith(root))) {
    try {
      rmdirSync(folder);
    } catch {
      // It was never made, or pods that are still running use it.
    }
  }
}
