import { spawn } from 'node:child_process';
import { once } from 'node:events';
import https from 'node:https';
import { beforeAll, describe, it } from 'vitest';
import {
  api,
  container,
  eventually,
  exec,
  IDLE,
  kubectl,
  NODE,
  NODE_IP,
  pki,
  Pod,
  ready,
  restarts,
  running,
  uniqueName,
  useAgent,
} from '../kit';

useAgent();

const proxied = (path: string) => api('GET', `/api/v1/nodes/${NODE}/proxy${path}`);

async function readyPod(script: string, rest = {}, spec = {}) {
  const pod = await Pod.create({ containers: [container('main', script, rest)], ...spec });
  await pod.until('Ready', ready);
  return pod;
}

describe.concurrent('kubectl logs', () => {
  it('takes --tail, --limit-bytes, --timestamps, --since and --since-time, and keeps a long line whole', async ({
    expect,
  }) => {
    const pod = await readyPod(
      `head -c 40000 /dev/zero | tr '\\0' x; echo; echo two; sleep 2; echo three >&2; ${IDLE}`,
    );
    const logs = (...flags) => kubectl('logs', pod.name, ...flags);
    const all = `${'x'.repeat(40_000)}\ntwo\nthree\n`;
    await eventually('three lines', async () => (await logs()) === all, 45, 0.5);
    const stamped = await logs('--timestamps');
    expect(stamped).toMatch(/^(\d{4}-\S+\.\d{9}(Z|[+-]\d\d:\d\d) (x{40000}|two|three)\n){3}$/);
    const lastStamp = stamped.split('\n')[2].split(' ')[0];
    const answers = await Promise.all(
      ['--tail=2', '--limit-bytes=5', '--since=1h', `--since-time=${lastStamp}`].map((flag) => logs(flag)),
    );
    expect(answers).toEqual(['two\nthree\n', 'xxxxx', all, 'three\n']);
  });

  it('follows until the container ends', async ({ expect }) => {
    const pod = await readyPod(
      'echo first; until [ -e /t/go ]; do sleep 0.1; done; echo last',
      {},
      { restartPolicy: 'Never' },
    );
    const follower = spawn('kubectl', ['logs', '-f', pod.name], { timeout: 60_000 });
    let text = '';
    follower.stdout.on('data', (data) => (text += data));
    await eventually('the first line', () => text);
    pod.touch('go');
    expect([(await once(follower, 'close'))[0], text]).toEqual([0, 'first\nlast\n']);
  });

  it('shows the previous instance, and says when there is none', async ({ expect }) => {
    const pod = await readyPod(
      `[ -e /t/crash ] && { echo second; ${IDLE}; }; echo first; until [ -e /t/crash ]; do sleep 0.1; done`,
    );
    await expect(kubectl('logs', '-p', pod.name)).rejects.toThrow('previous terminated container "main"');
    pod.touch('crash');
    await pod.until('a restart', (p) => restarts(p, 'main') === 1 && running(p, 'main'));
    expect(await kubectl('logs', '-p', pod.name)).toBe('first\n');
    await eventually("the new instance's log", async () => (await kubectl('logs', pod.name)) === 'second\n');
  });
});

describe.concurrent("the node's API", () => {
  it("serves pods, health and metrics, and drops a deleted pod's series", async ({ expect }) => {
    const pod = await readyPod(IDLE, { readinessProbe: exec('true') });
    expect((await proxied('/pods')).items.find(({ metadata }) => metadata.name === pod.name).status.phase).toBe(
      'Running',
    );
    expect([await proxied('/healthz'), await (await fetch('http://127.0.0.1:10248/healthz')).text()]).toEqual([
      'ok',
      'ok',
    ]);
    const metrics = await proxied('/metrics');
    expect(metrics).toMatch(/^kubelet_running_pods [1-9]/m);
    expect(metrics).toMatch(/^kubelet_runtime_operations_total{operation_type="run_podsandbox"} [1-9]/m);
    expect(await proxied('/metrics/probes')).toMatch(
      new RegExp(`^prober_probe_total{.*pod="${pod.name}".*"successful"} [1-9]`, 'm'),
    );
    await pod.delete();
    await pod.gone();
    await eventually('the series are gone', async () => !(await proxied('/metrics/probes')).includes(pod.name));
  });

  const account = uniqueName('scraper');
  let token: string;
  beforeAll(async () => {
    await kubectl('create', 'serviceaccount', account);
    await kubectl('create', 'clusterrole', account, '--verb=get', '--resource=nodes/metrics');
    await kubectl(
      'create',
      'clusterrolebinding',
      account,
      `--clusterrole=${account}`,
      `--serviceaccount=default:${account}`,
    );
    token = (await kubectl('create', 'token', account)).trim();
    return () => kubectl('delete', 'serviceaccount,clusterrole,clusterrolebinding', account);
  });

  const upgrade = { Connection: 'Upgrade', Upgrade: 'SPDY/3.1', 'X-Stream-Protocol-Version': 'v4.channel.k8s.io' };
  it.for([
    ['/metrics', {}, 200, 200],
    ['/pods', {}, 403, 200],
    ['/healthz', {}, 403, 200],
    ['/containerLogs/default/none/main', {}, 403, 404],
    ['/exec/default/none/main?command=id&output=1', upgrade, 403, 404],
    ['/attach/default/none/main?output=1', upgrade, 403, 404],
    ['/portForward/default/none', upgrade, 403, 404],
  ] as const)('asks the cluster who may have %s', async ([path, headers, forScraper, forAdmin], { expect }) => {
    const statusOf = async (more = {}, tls = {}) => {
      const options = { host: NODE_IP, port: 10250, path, agent: false, rejectUnauthorized: false };
      const [response] = await once(https.get({ ...options, ...tls, headers: { ...headers, ...more } }), 'response');
      return response.resume().statusCode;
    };
    expect({
      stranger: await statusOf(),
      badToken: await statusOf({ Authorization: 'Bearer not-a-token' }),
      scraper: await statusOf({ Authorization: `Bearer ${token}` }),
      admin: await statusOf({}, { cert: pki('admin.crt'), key: pki('admin.key') }),
    }).toEqual({ stranger: 401, badToken: 401, scraper: forScraper, admin: forAdmin });
  });
});
