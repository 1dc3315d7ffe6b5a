import { join } from 'node:path';
import {
  messageOf,
  PodwrightError,
  printable,
  type ObservedPod,
  type Plugin,
  type Pod,
  type PodRef,
  type Volume,
} from '@podwright/contracts';
import { namesIn, podLayout, volumeKindOf } from '@podwright/machine';
import { containerHash, containersOf, formatPath, parseImageName } from '@podwright/pod-model';
import { peekCheckpoint } from '../checkpoints/store';
import { listPods } from '../list-pods';
import { readAllocations, type Allocation } from './kubelet-records';

export interface TakeoverGuardOptions {
  /** The kubelet's, such as `/var/lib/kubelet`. */
  rootDir: string;
  /** The kinds of volume that plugins supply, such as `nfs`. One that the kubelet mounted is still refused. */
  volumeKinds?: string[];
  /** That of `fileCheckpoints`. Defaults to `podwright/checkpoints` in the root folder. */
  checkpointsDir?: string;
}

/** Where a step that honours claims finds what the kubelet mounted for them. Other kinds of PersistentVolume it does not. */
const CLAIM_FOLDERS = ['kubernetes.io~csi', 'kubernetes.io~local-volume', 'kubernetes.io~nfs'];

/**
 * Refuses to take over a node that runs pods which Podwright could not look after, and names them. For a pod that
 * Podwright has run before it only warns. List it before the plugins that change the node or its Node object.
 */
export function takeoverGuard(options: TakeoverGuardOptions): Plugin {
  const { rootDir, volumeKinds = [], checkpointsDir = join(rootDir, 'podwright', 'checkpoints') } = options;
  const layout = podLayout(rootDir);
  return {
    name: 'takeover-guard',
    async start(host) {
      const uids = await namesIn(layout.pods);
      const allocations = await readAllocations(layout, uids, volumeKinds);
      const faultsOf = (uid: string, pod: Pod | undefined): string[] => {
        const refusals = pod && host.setup.refusals?.(pod);
        const unmanaged = allocations.filter(
          (each) => each.uid === uid && !(pod && refusals?.length === 0 && isHonoured(each, pod, volumeKinds)),
        );
        return [
          ...unmanaged.map(({ description }) => description),
          ...(refusals ?? []).map(({ path }) => formatPath(path)),
        ];
      };

      const foreign = new Set<string>();
      for (const uid of new Set([...uids, ...allocations.map((each) => each.uid)])) {
        const own = await peekCheckpoint(checkpointsDir, uid);
        const faults = faultsOf(uid, own?.pod);
        if (!own && (faults.length > 0 || (await namesIn(layout.pod(uid))).length > 0)) foreign.add(uid);
        if (own && faults.length > 0) {
          host.log.warn(`Podwright cannot start the containers of ${describe(own.pod.metadata, faults)}`);
        }
      }
      if (foreign.size === 0) return;

      // The kubelet's records outlast the pods that they are about.
      const observed = await listPods(host).catch((error: unknown) => {
        if (allocations.some(({ uid }) => foreign.has(uid))) throw error;
        host.log.warn(`The pods on this node are taken over unchecked: ${messageOf(error)}`);
        return [];
      });
      const running = observed.filter((each) => foreign.has(each.pod.uid) && isRunning(each));
      if (running.length === 0) return;
      const listed = await host.listSourcePods(host.signal);
      const specs = new Map(listed.map(({ pod }) => [pod.metadata.uid, pod]));
      requireSameHash(running, specs);
      const lines = running.flatMap(({ pod }) => {
        const faults = faultsOf(pod.uid, specs.get(pod.uid));
        return faults.length > 0 ? [`  ${describe(pod, faults)}`] : [];
      });
      if (lines.length === 0) return;
      throw new PodwrightError(
        'unsupported',
        `This node runs pods with volumes, devices or fields that Podwright cannot look after:\n${lines.sort().join('\n')}\n` +
          'Start the kubelet again and move them off the node (kubectl drain), then start Podwright.',
      );
    },
  };
}

const isClaim = ({ persistentVolumeClaim, ephemeral }: Volume): boolean => Boolean(persistentVolumeClaim ?? ephemeral);

function describe({ namespace, name }: PodRef, faults: string[]): string {
  return printable(`${namespace}/${name}: ${[...new Set(faults)].join(', ')}`);
}

function isRunning({ sandboxes, instances }: ObservedPod): boolean {
  return sandboxes.some(({ state }) => state === 'ready') || instances.some(({ state }) => state === 'running');
}

/** For a pod of which no field is refused: whether it is a step that honours this one, in the kubelet's own folder. */
function isHonoured({ volume }: Allocation, { spec }: Pod, volumeKinds: string[]): boolean {
  if (!volume) return true;
  const declared = spec.volumes?.find(({ name }) => name === volume.name);
  if (declared && !isClaim(declared)) return !volumeKinds.includes(volumeKindOf(declared));
  // A claim's folder has the name of its PersistentVolume.
  const claims = spec.volumes?.filter(isClaim).map(volumeKindOf) ?? [];
  return (
    CLAIM_FOLDERS.includes(volume.kindFolder) && claims.length > 0 && !claims.some((kind) => volumeKinds.includes(kind))
  );
}

/** Up to 1.30 the kubelet hashed a container's whole spec. Since then, only a new image changes the hash. */
function requireSameHash(running: ObservedPod[], specs: Map<string, Pod>): void {
  const matches = running.flatMap(({ pod, instances }) => {
    const spec = specs.get(pod.uid);
    return (spec ? containersOf(spec) : []).flatMap(({ container }) =>
      instances
        .filter(({ name, state }) => name === container.name && state === 'running')
        .filter(({ image }) => isSameImage(image, container.image ?? ''))
        .map(({ hash }) => hash === containerHash(container)),
    );
  });
  if (matches.length === 0 || matches.includes(true)) return;
  throw new PodwrightError(
    'unsupported',
    'The containers on this node were made by a kubelet older than 1.31, and Podwright would restart them all at once. ' +
      'Start the kubelet again and move them off the node (kubectl drain), then start Podwright.',
  );
}

/** A runtime reports `busybox` as `docker.io/library/busybox:latest`. */
function isSameImage(a: string, b: string): boolean {
  const fullName = (image: string): string => {
    const { registry = 'docker.io', repository = image, tag = 'latest', digest } = parseImageName(image) ?? {};
    return `${registry}/${repository.replace(/^library\//, '')}:${digest ?? tag}`;
  };
  return fullName(a) === fullName(b);
}
