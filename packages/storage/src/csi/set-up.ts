import { dirname, join } from 'node:path';
import type { V1CSIPersistentVolumeSource } from '@kubernetes/client-node';
import { hasCode, PodwrightError, type VolumeStats } from '@podwright/contracts';
import { statusOf, type Status } from '@podwright/grpc-wire';
import { KUBE_CLIENT, tolerate } from '@podwright/kube-client';
import type { VolumeSpec } from '../claims';
import { stepFailed, type MountedVolume, type SetUpContext } from '../deps';
import type { VolumeUsage } from '../generated/csi';
import { RECORD, sha256, type CsiVolume } from '../layout';
import { isDisconnected } from '../mount-points';
import { NO_POD, type MountState, type VolumeUse } from '../volume-users';
import { attachmentName, requireAttached } from './attachment';
import { notRegistered, type CsiDeps } from './drivers';
import { createExpansion } from './expansion';
import { capabilityOf, createTokenSource, podInfoOf, secretsAt, takesFsGroup, type DriverSpec } from './requests';

/** After these, or with no answer at all, the driver may still be at work. */
const UNCERTAIN: (Status | undefined)[] = [
  undefined,
  'CANCELLED',
  'DEADLINE_EXCEEDED',
  'UNAVAILABLE',
  'RESOURCE_EXHAUSTED',
  'ABORTED',
];

/** Stages the volume if the node has not, and publishes it for the pod. Each record is written before its call. */
export async function setUpCsiVolume(
  deps: CsiDeps,
  spec: VolumeSpec,
  csi: V1CSIPersistentVolumeSource,
  context: SetUpContext,
): Promise<MountedVolume> {
  const { host, machine, layout, users, drivers } = deps;
  const { pod, signal, progress } = context;
  const { uid } = pod.metadata;
  const mode = !spec.claim ? 'inline' : spec.source.volumeMode === 'Block' ? 'block' : 'mount';
  const handle = mode === 'inline' ? `csi-${sha256(uid, spec.name)}` : csi.volumeHandle;
  const volume: CsiVolume = { kind: 'csi', name: spec.name, driver: csi.driver, handle, mode };
  const failed = stepFailed('SetUp', spec.name);

  const driverSpec = await readDriverSpec(deps, volume, signal).catch(failed);
  if (
    spec.source.accessModes?.join() === 'ReadWriteOncePod' &&
    users.others(uid, volume).some((other) => other !== NO_POD)
  ) {
    failed('volume uses the ReadWriteOncePod access mode and is already in use by another pod');
  }
  const use = users.add(uid, volume, 'no');
  const mustAttach = mode !== 'inline' && driverSpec.attachRequired !== false;
  const publishContext = mustAttach ? await requireAttached(deps, use, signal) : {};
  const driver = drivers.find(csi.driver) ?? failed(notRegistered(csi.driver));

  const targetPath = layout.target(volume, uid);
  const stagingTargetPath = mode !== 'inline' && driver.can('STAGE_UNSTAGE_VOLUME') ? layout.staging(volume) : '';
  const volumeCapability = capabilityOf(spec, driver, pod);
  const common = { volumeId: handle, publishContext, stagingTargetPath, volumeCapability };
  const tokens = createTokenSource(host, pod, mode === 'block' ? {} : driverSpec);

  async function stage(): Promise<void> {
    progress(`Waiting for the CSI driver ${csi.driver} to stage the volume "${spec.name}"`);
    const secrets = await secretsAt(host, csi.nodeStageSecretRef, signal);
    await machine.makeFolder(stagingTargetPath);
    await track(
      use.shared,
      'staged',
      driver.call('NodeStageVolume', { ...common, secrets, volumeContext: csi.volumeAttributes }),
    );
    await confirmMount(use.shared, 'staged', stagingTargetPath);
  }

  async function publish(until: AbortSignal): Promise<void> {
    const [secrets, granted] = await Promise.all([secretsAt(host, csi.nodePublishSecretRef, until), tokens(until)]);
    const volumeContext = {
      ...csi.volumeAttributes,
      ...(driverSpec.podInfoOnMount && podInfoOf(pod, mode === 'inline')),
    };
    Object.assign(driverSpec.serviceAccountTokenInSecrets ? secrets : volumeContext, granted);
    const request = { ...common, targetPath, secrets, volumeContext, readonly: spec.readOnly || csi.readOnly };
    until.throwIfAborted();
    await track(use, 'published', drivers.get(csi.driver).call('NodePublishVolume', request));
    await confirmMount(use, 'published', targetPath);
  }

  /** A driver that trusts its own records succeeds without mounting again, and the pod would write to the node's disk. */
  async function confirmMount<Key extends string>(
    holder: Record<Key, MountState>,
    key: Key,
    path: string,
  ): Promise<void> {
    if (await machine.mountTypeAt(path)) use.mountPoints.add(path);
    else if (use.mountPoints.has(path)) {
      holder[key] = 'maybe';
      throw new Error(`the driver reported success, but has not mounted ${path} again`);
    }
  }

  progress(`Waiting for another call about the volume "${spec.name}" to the CSI driver ${csi.driver}`);
  const wasInPlace = await users.inTurn(use, signal, async () => {
    await writeRecords(deps, use).catch(failed);
    // With its record written again, the driver can tear it down.
    for (const other of users.of(uid)) {
      if (other.volume.kind === 'unrecorded' && other.volume.name === spec.name) users.remove(other);
    }
    if (use.published !== 'no' || use.shared.staged !== 'no') await clearLost(deps, use, signal).catch(failed);
    const isMounted = use.published !== 'no' && Boolean(await machine.mountTypeAt(targetPath));
    if (stagingTargetPath && use.shared.staged !== 'yes') await stage().catch(stepFailed('MountDevice', spec.name));
    progress(`Waiting for the CSI driver ${csi.driver} to publish the volume "${spec.name}"`);
    if (use.published !== 'yes') await publish(signal).catch(failed);
    if (isMounted) use.mountPoints.add(targetPath);
    return isMounted;
  });

  const located = { volumeId: handle, volumePath: targetPath, stagingTargetPath };
  const canExpand = spec.claim && !spec.readOnly && driver.can('EXPAND_VOLUME');
  const expansion = canExpand
    ? createExpansion(deps, { use, pod, spec, request: { ...located, volumeCapability } })
    : undefined;
  progress(`Waiting for the CSI driver ${csi.driver} to expand the volume "${spec.name}"`);
  await expansion?.apply(spec, signal);

  async function refresh(lifetime: AbortSignal): Promise<void> {
    await expansion?.check(lifetime);
    if (driverSpec.requiresRepublish) await users.inTurn(use, lifetime, () => publish(lifetime)).catch(failed);
  }

  return {
    hostPath: targetPath,
    wasInPlace,
    isLost: async (until) => use.published !== 'yes' || isLost(deps, use, targetPath, until),
    takesFsGroup: !csi.readOnly && takesFsGroup(spec, driver, driverSpec),
    refresh: expansion || driverSpec.requiresRepublish ? refresh : undefined,
    async measure(until) {
      if (!driver.can('GET_VOLUME_STATS')) return undefined;
      return statsOf((await drivers.get(csi.driver).call('NodeGetVolumeStats', located, until)).usage);
    },
  };
}

async function readDriverSpec(
  { host }: CsiDeps,
  { driver, mode }: CsiVolume,
  signal: AbortSignal,
): Promise<DriverSpec> {
  const path = `/apis/storage.k8s.io/v1/csidrivers/${encodeURIComponent(driver)}`;
  const found = await host.use(KUBE_CLIENT).request<{ spec: DriverSpec }>('GET', path, { signal }).catch(tolerate(404));
  const wanted = mode === 'inline' ? 'Ephemeral' : 'Persistent';
  if ((found?.spec.volumeLifecycleModes ?? ['Persistent']).includes(wanted)) return found?.spec ?? {};
  throw new PodwrightError(
    'unsupported',
    `volume mode "${wanted}" is not among the volumeLifecycleModes of the CSIDriver ${driver}`,
  );
}

/** Keeps what is known of a mount through a call that makes it. */
async function track<Key extends string>(
  holder: Record<Key, MountState>,
  key: Key,
  call: Promise<unknown>,
): Promise<void> {
  const before = holder[key];
  holder[key] = 'maybe';
  await call.catch((error: unknown) => {
    // A driver that dies in mid-call may show as INTERNAL, which the client knows for a lost connection.
    if (!UNCERTAIN.includes(statusOf(error)) && !hasCode(error, 'unavailable')) holder[key] = before;
    throw error;
  });
  holder[key] = 'yes';
}

async function writeRecords({ host, machine, layout }: CsiDeps, { volume, uid }: VolumeUse<CsiVolume>): Promise<void> {
  const write = async (folder: string, record: object): Promise<void> => {
    const [path, text] = [join(folder, RECORD), JSON.stringify(record)];
    if ((await machine.readText(path)) !== text) await machine.writeText(path, text);
  };
  const identity = { driverName: volume.driver, volumeHandle: volume.handle };
  const nodeName = host.node.name;
  const whole = { ...identity, specVolID: volume.name, nodeName, attachmentID: attachmentName(volume, nodeName) };
  if (volume.mode === 'block') {
    await write(layout.nodeRecord(volume), whole);
    await machine.link(layout.target(volume, uid), layout.podRecord(volume, uid));
    return machine.makeFolder(dirname(layout.target(volume, uid)));
  }
  const volumeLifecycleMode = volume.mode === 'inline' ? 'Ephemeral' : 'Persistent';
  const ofPod = write(layout.podRecord(volume, uid), { ...whole, volumeLifecycleMode });
  const ofNode = volume.mode === 'mount' ? write(layout.nodeRecord(volume), identity) : undefined;
  await Promise.allSettled([ofPod, ofNode]);
  await Promise.all([ofPod, ofNode]);
}

/** Whether the mount at this path has gone, or is a FUSE mount whose daemon has. */
async function isLost({ machine }: CsiDeps, use: VolumeUse, path: string, signal: AbortSignal): Promise<boolean> {
  return (await machine.mountTypeAt(path)) ? isDisconnected(machine, path, signal) : use.mountPoints.has(path);
}

/** A driver may take a lost mount for a good one, so that has to be taken down before it makes another. */
async function clearLost(deps: CsiDeps, use: VolumeUse<CsiVolume>, signal: AbortSignal): Promise<void> {
  const { machine, layout, drivers } = deps;
  const { volume, uid, shared } = use;
  const [targetPath, stagingTargetPath] = [layout.target(volume, uid), layout.staging(volume)];
  const driver = drivers.get(volume.driver);
  // The driver is asked first, in case it keeps a record. Many fail on such a mount.
  if (await isLost(deps, use, targetPath, signal)) {
    use.published = shared.staged = 'maybe';
    use.mountPoints.add(targetPath);
    await driver.call('NodeUnpublishVolume', { volumeId: volume.handle, targetPath }).catch(() => {});
    await machine.detachMounts([targetPath], signal);
  }
  if (await isLost(deps, use, stagingTargetPath, signal)) {
    shared.staged = 'maybe';
    use.mountPoints.add(stagingTargetPath);
    if (shared.users.size === 1 && !(await machine.mountTypeAt(targetPath))) {
      await driver.call('NodeUnstageVolume', { volumeId: volume.handle, stagingTargetPath }).catch(() => {});
    }
    await machine.detachMounts([stagingTargetPath], signal);
  }
}

function statsOf(usage: VolumeUsage[]): Omit<VolumeStats, 'name'> {
  const [bytes, inodes] = ['BYTES', 'INODES'].map((wanted) => usage.find(({ unit }) => unit === wanted));
  return {
    ...(bytes && { capacityBytes: bytes.total, usedBytes: bytes.used, availableBytes: bytes.available }),
    ...(inodes && { inodes: inodes.total, inodesUsed: inodes.used, inodesFree: inodes.available }),
  };
}
