import { rmdirSync } from 'node:fs';
import {
  messageOf,
  onAbort,
  PodwrightError,
  type Pod,
  type PodManifest,
  type PodSetup,
  type PodStep,
  type Problem,
  type SetupContext,
} from '@podwright/contracts';
import { makePrivateFolder, namesIn } from '@podwright/machine';
import { describePod, formatPath } from '@podwright/pod-model';
import { cgroupStep } from './cgroups/cgroup-step';
import { containerConfig, type PreparedPod } from './container/container-config';
import { createPodObjects } from './container/pod-objects';
import { containerResources } from './container/resources';
import { readTerminationMessage } from './container/termination-message';
import { fallbackCredentialsStep, nodeCredentialsStep, secretCredentials } from './credentials/pull-credentials';
import { createSetupDeps, type SetupDeps } from './deps';
import type { Layout } from './layout';
import type { PodSetupOptions } from './options';
import { removePodFolders } from './removal';
import { sandboxConfig } from './sandbox/sandbox-config';
import { createUserNamespaces } from './sandbox/user-namespaces';
import { withSteps } from './steps/with-steps';
import { checkFields } from './support/check-support';
import type { Support } from './support/checker';
import { volumeStep } from './volumes/volume-step';

export function createPodSetup(context: SetupContext, options: PodSetupOptions = {}): PodSetup {
  const deps = createSetupDeps(context, options);
  const cgroups = context.runtime.capabilities.resourceLimits ? options.cgroups : undefined;
  const steps: Record<string, PodStep<SetupDeps> | undefined> = {
    volumes: volumeStep(deps),
    cgroups: cgroups && cgroupStep(deps, cgroups),
    'node-credentials': nodeCredentialsStep,
    'fallback-credentials': options.fallbackCredentials && fallbackCredentialsStep,
  };
  return withSteps(
    createBaseSetup(deps, cgroups !== undefined),
    Object.entries(steps).flatMap(([owner, step]) => (step ? { owner, step, host: deps } : [])),
    {
      ...context,
      concurrent: true,
      onCredentialsError: (owner, error) => context.log.warn(`Pulling without ${owner}: ${messageOf(error)}`),
    },
  );
}

/** What is left without the steps: refusals, the pod's folder, and the configs of its sandbox and containers. */
function createBaseSetup(deps: SetupDeps, hasPodCgroups: boolean): PodSetup {
  const { layout, runtime, options } = deps;
  const { capabilities } = runtime;
  const hasCluster = deps.objects?.token !== undefined;
  const userNamespaces = createUserNamespaces(deps);
  const prepared = new Map<string, PreparedPod>();

  onAbort(deps.signal, () => {
    for (const { objects } of prepared.values()) void objects?.stop();
    if (options.rootDirectory === undefined) removeIfEmpty(layout);
  });

  const depsFor = ({ metadata }: Pod): SetupDeps => ({
    ...deps,
    objects: prepared.get(metadata.uid)?.objects ?? deps.objects,
  });

  const supportOf = (pod: PodManifest): Support =>
    checkFields(pod, {
      capabilities,
      hasImages: runtime.images !== undefined,
      hasExec: runtime.exec !== undefined,
      hasCluster,
      hasPodCgroups,
      canMount: deps.canMount,
      volumeKinds: Object.keys(deps.volumeKinds),
      allowedUnsafeSysctls: options.allowedUnsafeSysctls,
      honoured: deps.honours?.(pod),
    });

  async function release(uid: string): Promise<void> {
    await prepared.get(uid)?.objects?.stop();
    prepared.delete(uid);
    await userNamespaces.release(uid);
  }

  return {
    refusals: (pod) => supportOf(pod).problems,
    async prepare(pod) {
      const { uid } = pod.metadata;
      deps.signal.throwIfAborted();
      const { problems, notices, warnings = [] } = supportOf(pod);
      if (problems.length > 0) throw new PodwrightError('unsupported', describe(problems));
      if (!prepared.has(uid)) {
        const outlivesOutage = hasCluster && capabilities.outlivesAgent;
        prepared.set(uid, { objects: outlivesOutage ? createPodObjects(deps, deps.objects!, uid) : undefined });
        const all = [...warnings, ...notices];
        if (options.announceNotices && all.length > 0) {
          deps.recordEvent(pod, { type: 'Normal', reason: 'FieldNotHonoured', message: describe(all) });
        }
      }
      // The folder comes first: it is what tells a later agent that there is a cgroup to remove.
      if (capabilities.mounts || hasPodCgroups) await makePrivateFolder(layout.scratch(uid));
      prepared.get(uid)?.objects?.readAhead(pod);
    },
    sandboxConfig: async (pod, attempt) => ({
      ...(await sandboxConfig(deps, pod, attempt)),
      userNamespace: await userNamespaces.mappingFor(pod),
    }),
    async containerConfig(request) {
      const pod = prepared.get(request.pod.metadata.uid);
      if (pod) return containerConfig(depsFor(request.pod), request, pod);
      throw new PodwrightError('conflict', `${describePod(request.pod.metadata)} is not prepared. Call prepare first`);
    },
    containerResources: (pod, container) => containerResources(deps, pod, container),
    pullCredentials: (pod, image, signal) => secretCredentials(image, { pod, host: depsFor(pod), signal }),
    terminationMessage: readTerminationMessage,
    release,
    async remove(uid, signal) {
      await release(uid);
      await removePodFolders(deps, uid, signal);
    },
    list: () => namesIn(layout.pods),
  };
}

const MAX_FIELDS_NAMED = 20;

function describe(problems: Problem[]): string {
  const named = problems.slice(0, MAX_FIELDS_NAMED).map(({ path, message }) => `${formatPath(path)}: ${message}`);
  return [...named, ...(problems.length > named.length ? [`and ${problems.length - named.length} more`] : [])].join(
    '; ',
  );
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
