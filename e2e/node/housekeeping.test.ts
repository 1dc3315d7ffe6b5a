import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import {
  Agent,
  api,
  backend,
  container,
  eventually,
  IDLE,
  kubectl,
  NODE,
  phase,
  Pod,
  ready,
  restarts,
  useAgent,
} from '../kit';

const ROOT = '/var/lib/kubelet';
const CHECKPOINTS = `${ROOT}/podwright/checkpoints`;

describe("the machine's side of a node", () => {
  const garbage = [`${ROOT}/pods/long-gone/volumes`, '/var/log/pods/default_old_logs-only/app'];
  beforeAll(() => garbage.forEach((folder) => mkdirSync(folder, { recursive: true })));
  const agent = useAgent({
    config: { containerLogMaxSize: '16Ki', containerLogMaxFiles: 3, containerLogMonitorInterval: '1s' },
  });
  const rejection = async (spec) =>
    (await (await Pod.create(spec)).until('it is rejected', phase('Failed'))).pod.status;

  it.concurrent('rejects pods that do not fit or belong, as the kubelet does', async () => {
    const port = { ports: [{ containerPort: 80, hostPort: 18432 }] };
    await (await Pod.create({ containers: [container('app', IDLE, port)] })).until('it is ready', ready);
    const { allocatable } = (await api('GET', `/api/v1/nodes/${NODE}`)).status;
    const statuses = await Promise.all([
      rejection({ containers: [container('app', IDLE, { resources: { requests: { cpu: 9000 } } })] }),
      rejection({ containers: [container('app', IDLE, port)] }),
      rejection({ containers: [container('app')], nodeSelector: { zone: 'elsewhere' } }),
    ]);
    expect(statuses.map(({ reason }) => reason)).toEqual(['OutOfcpu', 'NodePorts', 'NodeAffinity']);
    expect(statuses[0].message).toBe(
      `Pod was rejected: Node didn't have enough resource: cpu, requested: 9000000, used: 0, capacity: ${allocatable.cpu * 1000}`,
    );
  });

  it.concurrent('bounds the log of a container that writes without end', async () => {
    const chatty =
      'trap exit TERM; i=0; while [ ! -e /t/quiet ]; do seq $((i+1)) $((i+=200)); echo $i >/t/count; sleep 0.2; done; echo done; sleep 999 & wait';
    const pod = await Pod.create({ containers: [container('app', chatty)] });
    await eventually('it has written several files worth', () => Number(pod.read('count')) >= 5000);
    pod.touch('quiet');
    if (backend === 'cri') {
      const folder = `/var/log/pods/default_${pod.name}_${pod.current.metadata.uid}/app`;
      const rotated = /^0\.log,0\.log\.\d{8}-\d{6}\.gz,0\.log\.\d{8}-\d{6}$/;
      await eventually('three files are kept', () => rotated.test(readdirSync(folder).join()));
    }
    expect((await kubectl('logs', pod.name)).split('\n').length).toBeLessThan(2000);
  });

  it.concurrent('collects the folders and logs of pods that are long gone', async () => {
    await eventually('they are removed', () => !garbage.some((folder) => existsSync(folder)), 75);
  });

  it.concurrent('keeps a second agent off its root folder', async () => {
    const second = new Agent();
    second.start();
    expect((await second.exited)[0]).not.toBe(0);
    expect(second.log()).toContain(`${ROOT} is in use by another agent (process ${agent.process.pid})`);
  });

  it('refuses to take over a pod with a CSI volume that nothing looks after, and kills nothing over a cut-off checkpoint', async () => {
    const pod = await Pod.create({ containers: [container('app')] });
    await pod.until('it is ready', ready);
    const { uid } = pod.current.metadata;
    const csi = `${ROOT}/pods/${uid}/volumes/kubernetes.io~csi`;
    await agent.stop();
    mkdirSync(`${csi}/pvc-1`, { recursive: true });
    rmSync(`${CHECKPOINTS}/${uid}.json`);
    agent.start();
    expect((await agent.exited)[0]).not.toBe(0);
    expect(agent.log()).toContain(`default/${pod.name}: csi volume pvc-1`);

    rmSync(csi, { recursive: true });
    writeFileSync(`${CHECKPOINTS}/${uid}.json`, '{"format":1,"sha');
    agent.start();
    await agent.nodeReady();
    await pod.stays('it runs on', (p) => ready(p) && restarts(p, 'app') === 0, 2);
    expect(agent.log()).toMatch(/cut off.*set-aside/);
  });
});
