import { basename, dirname } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { api, condition, container, eventually, IDLE, phase, Pod, PODS, restarts, status } from '../kit';
import {
  containerCgroupOf,
  containerIdOf,
  controlsOf,
  deletePods,
  fromAgent,
  MiB,
  readyPod,
  sh,
  SLOW,
  startAgent,
  stopAgents,
  useNode,
} from './guest.test-kit';

const CONTROLS = ['cpu.weight', 'cpu.max', 'memory.max', 'pids.max'];
const CONTAINER_CONTROLS = ['cpu.weight', 'cpu.max', 'memory.max', 'memory.swap.max', 'memory.oom.group'];
const UNIT_PROPERTIES = 'DefaultDependencies,IOAccounting,MemoryAccounting,TasksAccounting';
const ONE_OF_EACH_CLASS = [
  { limits: { cpu: '250m', memory: '64Mi' } },
  { requests: { cpu: '150m' }, limits: { cpu: '500m', memory: '48Mi' } },
  {},
];
const CONFIG = { podPidsLimit: 300, systemReserved: { cpu: '100m', memory: '100Mi', pid: '1000' } };

const podWith = (resources, script = IDLE) => readyPod({ containers: [container('main', script, { resources })] });
const createPods = () => Promise.all(ONE_OF_EACH_CLASS.map((resources) => podWith(resources)));

/** The names and values of the cgroups of a pod's class, of the pod, and of its container. */
async function layoutOf(pod: Pod) {
  const path = await containerCgroupOf(pod);
  const { uid } = pod.current.metadata;
  return {
    path: path.replace(containerIdOf(pod), 'ID').replace(uid, 'U-ID').replace(uid.replaceAll('-', '_'), 'U_ID'),
    qos: await controlsOf(dirname(dirname(path)), CONTROLS),
    pod: await controlsOf(dirname(path), CONTROLS),
    unit: path.endsWith('.scope') && (await sh(`systemctl show -p ${UNIT_PROPERTIES} ${basename(dirname(path))}`)),
    container: await controlsOf(path, CONTAINER_CONTROLS),
  };
}

/** A pod that starts under the new agent shows that it has been through those that it found. */
async function expectTakeover(unit: 'podwright' | 'kubelet', pods: Pod[]) {
  const running = () =>
    Promise.all(pods.map(async (pod) => controlsOf(await containerCgroupOf(pod), ['pids.current'])));
  const before = { ids: pods.map(containerIdOf), running: await running() };
  await startAgent(unit);
  const later = await podWith({});
  await later.delete();
  await later.gone(SLOW);
  expect({ ids: pods.map(containerIdOf), running: await running() }).toEqual(before);
  for (const pod of pods) pod.always('no restart', (version) => restarts(version, 'main') === 0);
}

describe.each(['systemd', 'cgroupfs'])('the %s driver', (cgroupDriver) => {
  useNode({ ...CONFIG, cgroupDriver });

  it("takes over the Go kubelet's pods, lays its own out alike, and hands them back", async () => {
    await startAgent('kubelet');
    const theirs = await createPods();
    const kubelets = await Promise.all(theirs.map(layoutOf));
    expect(kubelets[1].pod).toMatchObject({ 'cpu.max': '50000 100000', 'memory.max': `${48 * MiB}` });
    await expectTakeover('podwright', theirs);
    expect(await Promise.all(theirs.map(layoutOf))).toEqual(kubelets);
    await deletePods(theirs);

    await stopAgents();
    await startAgent();
    const ours = await createPods();
    expect(await Promise.all(ours.map(layoutOf))).toEqual(kubelets);
    // systemd writes every value of its slices again.
    await sh('systemctl daemon-reload');
    const slicesOf = (layouts) => layouts.map(({ qos, pod }) => ({ qos, pod }));
    expect(slicesOf(await Promise.all(ours.map(layoutOf)))).toEqual(slicesOf(kubelets));
    await expectTakeover('kubelet', ours);
    await startAgent();
    await deletePods(ours);
  });

  describe('under Podwright', () => {
    beforeAll(() => startAgent());

    // containerd misses some of these with the systemd driver, so one try is not enough.
    it.for([0, 0, 1, 3])('reports an OOM kill %i s after the start, which takes the whole container', async (delay) => {
      const script = `sleep ${delay}; dd if=/dev/zero of=/dev/null bs=64M count=1; ${IDLE}`;
      const pod = await Pod.create({
        restartPolicy: 'Never',
        containers: [container('main', script, { resources: { limits: { memory: '32Mi' } } })],
      });
      await pod.until('Failed', phase('Failed'), SLOW);
      expect(status(pod.current, 'main').state.terminated).toMatchObject({ reason: 'OOMKilled', exitCode: 137 });
      await deletePods([pod]);
    });

    it('resizes a pod up and down in place', async () => {
      const sized = (millicores, mebibytes) => ({ limits: { cpu: `${millicores}m`, memory: `${mebibytes}Mi` } });
      const pod = await podWith(sized(200, 64));
      const path = await containerCgroupOf(pod);
      for (const [millicores, mebibytes, weight] of [
        [400, 128, '16'],
        [100, 32, '4'],
      ] as const) {
        const { limits } = sized(millicores, mebibytes);
        const containers = [{ name: 'main', resources: { limits, requests: limits } }];
        await api('PATCH', `${PODS}/${pod.name}/resize`, { spec: { containers } });
        const isDone = (version) =>
          status(version, 'main').resources.limits.cpu === limits.cpu && !condition(version, 'PodResizeInProgress');
        await pod.until('the resize is done', isDone, SLOW);
        const wanted = { 'cpu.max': `${millicores * 100} 100000`, 'memory.max': `${mebibytes * MiB}` };
        expect(await controlsOf(path, CONTAINER_CONTROLS)).toMatchObject({ ...wanted, 'memory.swap.max': '0' });
        expect(await controlsOf(dirname(path), CONTROLS)).toMatchObject({ ...wanted, 'cpu.weight': weight });
      }
      expect(await containerCgroupOf(pod)).toBe(path);
      await deletePods([pod]);
    });

    it("gives the statistics that are in the cgroups' files", async () => {
      const hold = 'dd if=/dev/zero of=/dev/shm/held bs=1M count=20; touch /t/held';
      const pod = await podWith({ limits: { cpu: '300m', memory: '128Mi' } }, `${hold}; ${IDLE}`);
      const path = await containerCgroupOf(pod);
      await eventually('it holds its memory', () => pod.has('held'), SLOW);
      const statsOf = (summary) => summary.pods.find(({ podRef }) => podRef.name === pod.name);
      const read = async () => {
        const summary = await fromAgent('/stats/summary');
        const [{ cpu, memory }] = statsOf(summary).containers;
        const files = await sh(`cd /sys/fs/cgroup${path}; cat memory.current; grep usage_usec cpu.stat`);
        const [bytes, micros] = files.match(/\d+/g).map(Number);
        expect([memory.usageBytes, cpu.usageCoreNanoSeconds]).toEqual([bytes, micros * 1000]);
        return summary;
      };
      const summary = await eventually('the summary agrees with the files', read, SLOW, 2);
      const { node } = summary;
      const stats = statsOf(summary);
      const [{ memory }] = stats.containers;
      expect(memory.workingSetBytes).toBeGreaterThanOrEqual(20 * MiB);
      expect(memory.workingSetBytes + memory.availableBytes).toBe(128 * MiB);
      const allPods = node.systemContainers.find(({ name }) => name === 'pods');
      const nested = [memory, stats.memory, allPods.memory, node.memory].map(({ workingSetBytes }) => workingSetBytes);
      expect(nested).toEqual(nested.toSorted((a, b) => a - b));
      const total = Number(/\d+/.exec(await sh('grep MemTotal /proc/meminfo'))) * 1024;
      expect(node.memory.workingSetBytes + node.memory.availableBytes).toBe(total);
      expect(node.cpu.usageCoreNanoSeconds).toBeGreaterThan(stats.cpu.usageCoreNanoSeconds);
      expect([stats.network.name, stats.process_stats.process_count > 0]).toEqual(['eth0', true]);

      const series = (name, value) => new RegExp(`^${name}{container="main",.*pod="${pod.name}"} ${value} `, 'm');
      expect(await fromAgent('/metrics/resource')).toMatch(series('container_memory_working_set_bytes', '\\d{8}'));
      const cadvisor = await fromAgent('/metrics/cadvisor');
      expect(cadvisor).toMatch(series('container_spec_cpu_quota', 30_000));
      expect(cadvisor).toContain(`id="${path}"`);
      await deletePods([pod]);
    });
  });
});
