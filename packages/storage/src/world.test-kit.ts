// A machine, a cluster and a CSI driver in memory, on which agents come and go. It notes each broken promise.
import { dirname } from 'node:path';
import { CLUSTER_NODE, PLUGIN_REGISTRATION, PodwrightError, provide, sleep } from '@podwright/contracts';
import { ApiError, KUBE_CLIENT } from '@podwright/kube-client';
import { container, createManualClock, pod, testHost } from '@podwright/testing';
import { storageOn } from './storage';

export const DRIVER = 'disk.example.com';
export const inUseName = (handle) => `kubernetes.io/csi/${DRIVER}^${handle}`;
const STATUS = {
  INVALID_ARGUMENT: 3,
  NOT_FOUND: 5,
  ABORTED: 10,
  OUT_OF_RANGE: 11,
  UNIMPLEMENTED: 12,
  INTERNAL: 13,
  UNAVAILABLE: 14,
};
export const grpcError = (status, code = 'operation-failed') =>
  new PodwrightError(code, status, {
    cause: Object.assign(new Error(), { details: '', code: STATUS[status] }),
  });
const never = () => new Promise(() => {});
const within = (path, folder) => path === folder || path.startsWith(`${folder}/`);

/** A pod whose container mounts each claim, or with `block` takes each as a device. */
export function podUsing(name, claims, { block = false, ...spec } = {}) {
  const volumes = claims.map((claimName) =>
    claimName.name ? claimName : { name: claimName, persistentVolumeClaim: { claimName } },
  );
  const uses = volumes.map(({ name }) => ({ name, [block ? 'devicePath' : 'mountPath']: `/${name}` }));
  return pod(
    { volumes, containers: [container('app', { [block ? 'volumeDevices' : 'volumeMounts']: uses })], ...spec },
    { name, uid: name },
  );
}

export function createWorld({ can = ['STAGE_UNSTAGE_VOLUME'], driverSpec = { attachRequired: false } } = {}) {
  const clock = createManualClock();
  const [files, mounts, objects, busy] = [new Map(), new Map(), new Map(), new Set()];
  const node = {
    metadata: { name: 'node', uid: 'n', labels: { zone: 'a' } },
    status: { volumesInUse: [], volumesAttached: [] },
  };
  const followers = new Set();
  const world = {
    ...{ clock, files, mounts, objects, node },
    broken: [],
    /** Of the driver, and programs that were run. */
    calls: [],
    /** Gives `{ afterMs, error, code, applies }` for a call to the driver. */
    fault: () => ({}),
    /** Is told of each access to the machine or the driver, before it and after it. */
    onStep: () => {},
    hostPaths: {},
    methods: () => world.calls.map(({ method }) => method.replace(/^Node|Volume$/g, '')),
    setNode: (status) => (Object.assign(node.status, status), check(), followers.forEach((follower) => follower())),
    claim,
    startAgent,
  };
  objects.set(`/apis/storage.k8s.io/v1/csidrivers/${DRIVER}`, { spec: driverSpec });
  objects.set('/api/v1/nodes/node', node);
  const require = (holds, promise) => holds || world.broken.push(promise);

  function claim(name, source = {}, { pv = {}, pvc = {} } = {}) {
    const [capacity, isCsi] = [{ storage: '1Gi' }, !(source.local || source.nfs || source.hostPath || source.iscsi)];
    const spec = { accessModes: ['ReadWriteOnce'], capacity, claimRef: { uid: name }, ...source };
    if (isCsi) spec.csi = { driver: DRIVER, volumeHandle: name, ...source.csi };
    const bound = {
      metadata: { name, uid: name },
      spec: { volumeName: `pv-${name}` },
      status: { phase: 'Bound', capacity },
      ...pvc,
    };
    objects.set(`/api/v1/persistentvolumes/pv-${name}`, { spec, ...pv });
    objects.set(`/api/v1/namespaces/default/persistentvolumeclaims/${name}`, bound);
    return { pv: spec, pvc: bound };
  }

  function check() {
    if (driverSpec.attachRequired === false) return;
    for (const handle of [...[...mounts.values()].map(({ handle }) => handle), ...busy]) {
      require(node.status.volumesInUse.includes(inUseName(handle)), `${handle} may be mounted, and is not in use`);
    }
  }

  function put(path, content = {}) {
    if (path !== '/' && !files.has(dirname(path))) put(dirname(path));
    if (!files.has(path) || content.text) files.set(path, content);
  }
  const namesIn = (folder) =>
    [...files.keys()].filter((path) => path !== '/' && dirname(path) === folder).map((path) => path.split('/').at(-1));
  const isPublished = (handle) => [...mounts.values()].some((mount) => mount.handle === handle && !mount.isStaging);

  const effects = {
    NodeStageVolume({ volumeId: handle, stagingTargetPath: path }) {
      require(files.has(path), 'staged at a folder that does not exist');
      if (!mounts.has(path)) mounts.set(path, { handle, type: world.fsType ?? 'ext4', isStaging: true });
    },
    NodePublishVolume({ volumeId: handle, stagingTargetPath, targetPath: path }) {
      require(!stagingTargetPath || mounts.has(stagingTargetPath), 'published before it was staged');
      require(files.has(dirname(path)), 'published in a folder that does not exist');
      put(path);
      if (!mounts.has(path)) mounts.set(path, { handle, type: world.fsType ?? 'ext4' });
    },
    NodeUnpublishVolume: ({ targetPath }) => void mounts.delete(targetPath),
    NodeUnstageVolume({ volumeId, stagingTargetPath }) {
      require(!isPublished(volumeId), 'unstaged while it was published');
      mounts.delete(stagingTargetPath);
    },
    NodeExpandVolume() {},
    NodeGetVolumeStats: () => ({ usage: [{ unit: 'BYTES', total: 10, used: 3, available: 7 }] }),
  };

  /** A call goes on when its caller has left. Meanwhile others about that volume are refused, as CSI prescribes. */
  async function callDriver(method, request) {
    if (method === 'NodeGetInfo') return { nodeId: 'id-1', maxVolumesPerNode: 0, ...world.info };
    if (method === 'NodeGetCapabilities' && !can) throw grpcError('UNIMPLEMENTED');
    if (method === 'NodeGetCapabilities') return { capabilities: can.map((type) => ({ rpc: { type } })) };
    world.calls.push({ method, ...request });
    if (busy.has(request.volumeId)) throw grpcError('ABORTED');
    const { afterMs, error, code, applies = !error } = world.fault(method, request) ?? {};
    if (/Stage|Publish/.test(method) || afterMs) busy.add(request.volumeId);
    // To repeat a teardown needs no attachment.
    if (/Stage|Publish/.test(method)) check();
    if (afterMs) await sleep(clock, afterMs);
    busy.delete(request.volumeId);
    const answer = applies && effects[method](request);
    if (error) throw grpcError(error, code);
    return answer;
  }

  const unmount = (point) => void mounts.delete(point);
  const machine = {
    namesIn,
    makeFolder: put,
    readText: (path) => files.get(path)?.text,
    writeText: (path, text) => put(path, { text }),
    link: (target, path) => put(path, { target }),
    removeEntry(path) {
      require(![...mounts.keys()].some((point) =>
        within(path, point),
      ), `${path} was removed at or under a mount point`);
      if (namesIn(path).length > 0) throw Object.assign(new Error('not empty'), { code: 'ENOTEMPTY' });
      files.delete(path);
    },
    mountTypeAt: (path) => mounts.get(path)?.type,
    mount: (request) => void mounts.set(request.target, { type: 'ext4', ...request }),
    unmount,
    detachMounts: (paths) =>
      [...mounts.keys()].filter((point) => paths.some((path) => within(point, path))).forEach(unmount),
    kindOfPath: (path) => world.hostPaths[path]?.kind,
    checkHostPath: ({ path }) => path,
    applyFsGroup: (path, { fsGroup }) => void world.calls.push({ method: 'fsGroup', path, fsGroup }),
    measureFileSystem(path) {
      if (mounts.get(path)?.isDead) throw new Error('stat failed: Transport endpoint is not connected');
      return { usedBytes: 1 };
    },
    runProgram(command) {
      world.calls.push({ method: command[0], command });
      return world.hostPaths[command.at(-1)]?.isBlank ? 'blank' : '';
    },
  };

  async function request(method, path, { body } = {}) {
    const key = method === 'POST' ? `${path}/${body.metadata.name}` : path.replace(/\/status$/, '');
    const found = path.includes('volumeattachments')
      ? { status: { attached: true, attachmentMetadata: { lun: '3' } } }
      : objects.get(key);
    if (!found && method !== 'POST') throw new ApiError(404, `${path} not found`);
    if (method === 'PATCH') mergeInto(found, body);
    else if (method !== 'GET') objects.set(key, body);
    return structuredClone(objects.get(key) ?? found);
  }

  /** `alter` may change the machine that the plugin is given, to plant a bug. */
  async function startAgent({ previous, alter = (given) => given, ...options } = {}) {
    let [isDead, register, socket] = [false, undefined, undefined];
    const step = () => (isDead || world.onStep(), isDead ? never() : undefined);
    const mortal =
      (work) =>
      async (...args) => {
        await step();
        const outcome = Promise.resolve().then(() => work(...args));
        await outcome.catch(() => {});
        await step();
        return outcome;
      };
    const follow = (follower) => (followers.add(follower), () => followers.delete(follower));
    const host = testHost({
      clock,
      previous: previous?.host,
      node: { name: 'node', ips: [] },
      objects: {
        token: async ({ audience }) => ({
          token: `for-${audience}-${clock.monotonic()}`,
          expiresAt: clock.now() + 100_000,
        }),
      },
      services: [
        provide(KUBE_CLIENT, () => ({ request: mortal(request) })),
        provide(CLUSTER_NODE, () => ({ get: () => node, read: async () => node, follow })),
        provide(PLUGIN_REGISTRATION, () => ({ handle: (_, handler) => (register = handler) })),
      ],
    });
    const given = {
      ...Object.fromEntries(Object.entries(machine).map(([name, work]) => [name, mortal(work)])),
      connect: () => ({ call: mortal(callDriver), close() {} }),
    };
    const plugin = storageOn(alter(given), { rootDir: '/k', ...options });
    const [steps] = plugin.steps;
    const publishNode = () =>
      clock.after(20, () => isDead || world.setNode({ volumesInUse: host.nodeReport.get().volumesInUse }));
    const agent = {
      host,
      plugin,
      waiting: {},
      started: Promise.resolve(plugin.start(host)).then(() => (host.nodeReport.follow(publishNode), publishNode())),
      kill: () => ((isDead = true), host.stop()),
      register: (versions = ['1.0.0']) =>
        register({ name: DRIVER, endpoint: '/csi.sock', versions }, (socket = new AbortController()).signal),
      deregister: () => socket?.abort(),
      prepare(subject, signal = new AbortController().signal) {
        if (!host.pods.get(subject.metadata.uid)) host.putPod(subject);
        const reportWaiting = (message) => (agent.waiting[subject.metadata.uid] = message);
        return steps.prepare({ pod: subject, host, signal: AbortSignal.any([signal, host.signal]), reportWaiting });
      },
      configure: (subject) =>
        steps.adjustContainer({ pod: subject, container: subject.spec.containers[0], host, signal: host.signal }),
      release: (uid) => steps.release(uid, host.signal, host),
    };
    return agent;
  }

  return world;
}

function mergeInto(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete target[key];
    else if (typeof value === 'object' && !Array.isArray(value)) target[key] = mergeInto({ ...target[key] }, value);
    else if (value !== undefined) target[key] = value;
  }
  return target;
}
