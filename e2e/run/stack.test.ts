import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { backend, eventually, RUNTIME_FLAGS } from '../kit/lab';
import { loadNodeImage, NODE_IMAGE } from '../kit/node-image';
import { container, exec, IDLE, IMAGE, ready, WEB } from '../kit/specs';
import { containersOf, deployment, pod, service, session, toYaml, unprivilegedSession } from './run.test-kit';

beforeAll(loadNodeImage);

const job = (name: string, script: string, spec = {}, fields = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [container('app', script, fields)], ...spec } } },
});
const web = deployment('web', {
  containers: [
    container('app', WEB, { readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 20 } }),
  ],
});
const UDP_ECHO = `process.on('SIGTERM', process.exit);
  const socket = dgram.createSocket('udp4', (bytes, from) => socket.send('echo ' + bytes, from.port, from.address)).bind(5000);`;

describe.concurrent('a stack', () => {
  it("runs the guide's application, and keeps its claim for the next run", async (test) => {
    const { podwright, folder } = session(test);
    for (const name of readdirSync('examples/shop')) {
      writeFileSync(
        `${folder}/${name}`,
        readFileSync(`examples/shop/${name}`, 'utf8').replaceAll(/busybox:[\d.]+/g, IMAGE),
      );
    }
    const flags = ['run', ...RUNTIME_FLAGS, '--volumes', `${folder}/kept`, '--timeout', '150s'];
    const get = 'busybox wget -qO- "$WEB_SERVICE_HOST:$WEB_SERVICE_PORT"';
    const first = await podwright(...flags, '--then', `${get}; ${get}`, folder);
    expect([first.code, first.err, new Set(first.out.match(/^web\S* sells apples, pears$/gm)).size], first.out).toEqual(
      [0, '', 2],
    );
    expect(first.out).not.toContain('podwright-helper');
    const second = await podwright(...flags, '--until', 'job/migrate', folder);
    expect([second.code, second.out]).toEqual([0, expect.stringContaining('nothing to migrate')]);
    expect([readdirSync(`${folder}/kept`), readdirSync(`${folder}/podwright-0`)]).toEqual([['data-store-0'], []]);
  });

  it('serves names, variables, TCP and UDP, to pods and to a host that cannot reach them', async (test) => {
    const { run, podwright } = session(test, { env: { PODWRIGHT_DOCKER_RELAY: '1' } });
    const unready = deployment('unready', {
      containers: [container('app', WEB, { readinessProbe: exec('false', { periodSeconds: 60 }) })],
    });
    const command = run(
      [
        web,
        unready,
        deployment('echo', { containers: [{ name: 'app', image: NODE_IMAGE, command: ['node', '-e', UDP_ECHO] }] }),
        service('web', { type: 'NodePort' }),
        service('unready'),
        service('anyway', { selector: { app: 'unready' }, clusterIP: 'None', publishNotReadyAddresses: true }),
        service('echo', { type: 'NodePort', ports: [{ port: 53, targetPort: 5000, protocol: 'UDP' }] }),
        service('alias', { type: 'ExternalName', externalName: 'web.default.svc.cluster.local' }),
      ],
      [...RUNTIME_FLAGS, '--publish', 'svc/unready:80'],
    );
    await command.until((each) => each.metadata.name === 'web' && ready(each));
    const inPod = async (name: string, ...words: string[]) => (await podwright('exec', name, '--', ...words)).out;
    const names = 'web alias web.default.svc.cluster.local $WEB_SERVICE_HOST anyway:8080';
    const script = `for name in ${names}; do wget -qO- $name; done; nc -z unready 80 </dev/null || echo refused; hostname`;
    await eventually(
      'every name answers',
      async () => (await inPod('web', 'sh', '-c', script)) === `${'hello\n'.repeat(5)}refused\nweb\n`,
      90,
      1,
    );
    const send = `const socket = dgram.createSocket('udp4', (reply) => process.exit(console.log(String(reply))));
      setInterval(() => socket.send('pod', 53, 'echo'), 100)`;
    await command.until((each) => each.metadata.name === 'echo' && ready(each));
    expect(await inPod('echo', 'node', '-e', send)).toBe('echo pod\n');

    const portOf = (name: string) =>
      Number(new RegExp(`svc/${name}:\\d+ is at 127.0.0.1:(\\d+)`).exec(command.output.err)[1]);
    expect(await (await fetch(`http://127.0.0.1:${portOf('web')}`)).text()).toBe('hello\n');
    await expect(fetch(`http://127.0.0.1:${portOf('unready')}`)).rejects.toThrow();
    const socket = createSocket('udp4');
    test.onTestFinished(() => void socket.close());
    socket.send('host', portOf('echo'), '127.0.0.1');
    expect(String((await once(socket, 'message'))[0])).toBe('echo host');
    expect((await podwright('get', '--names')).out).toBe('echo\nunready\nweb\n');
  });

  it('applies edits in place, and serves exec and port-forward', async (test) => {
    const { start, podwright, folder } = session(test, { input: 'typed' });
    const volumes = [
      { name: 'settings', configMap: { name: 'settings' } },
      { name: 'pages', hostPath: { path: './pages' } },
    ];
    const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/${name}` }));
    const app = pod('app', {
      volumes,
      containers: [container('app', `httpd -p 127.0.0.1:80 -h /pages; ${IDLE}`, { volumeMounts })],
    });
    const save = (word: string) =>
      writeFileSync(
        `${folder}/app.yaml`,
        toYaml([app, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { word } }]),
      );
    mkdirSync(`${folder}/pages`);
    writeFileSync(`${folder}/pages/index.html`, 'page');
    save('one');
    const command = start(['run', ...RUNTIME_FLAGS, '--watch', 'app.yaml'], { cwd: folder });
    await eventually('Ready', () => command.output.out.includes('✓ Ready'), 90);

    const script = 'cat - /settings/word; echo oops >&2; exit 4';
    expect(await podwright('exec', '-i', 'app', '--', 'sh', '-c', script)).toEqual({
      code: 4,
      out: 'typedone',
      err: 'oops\n',
    });
    save('two');
    await eventually(
      'the new value',
      async () => (await podwright('exec', 'app', '--', 'cat', '/settings/word')).out === 'two',
      90,
      0.5,
    );
    expect(command.output.out.match(/▸ started/g)).toHaveLength(1);

    const forward = start(['port-forward', 'app', ':80']);
    const [address] = await eventually('it listens', () => /127.0.0.1:\d+/.exec(forward.output.out));
    expect(await (await fetch(`http://${address}`)).text()).toBe('page');
  });

  it('goes on with a warning if the helper cannot start', async (test) => {
    const { run } = session(test, { env: { PODWRIGHT_HELPER_IMAGE: IMAGE } });
    const command = run([service('web'), job('web', 'echo ran')]);
    expect([await command.exited, command.logs()]).toEqual([0, ['app: ran']]);
    expect([command.output.err, containersOf(command.latest())]).toEqual([
      expect.stringMatching(/the helper .* did not start/),
      0,
    ]);
  });

  it.runIf(backend === 'docker')('needs no root for Services and claims, and removes what root wrote', async (test) => {
    const { run, stateFolder } = unprivilegedSession(test);
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const script =
      'mkdir -m 700 /data/own; until wget -q -O /data/own/page web; do sleep 0.5; done 2>/dev/null; cat /data/own/page';
    const check = job('check', script, { volumes }, { volumeMounts: [{ name: 'data', mountPath: '/data' }] });
    const command = run([web, service('web'), check], [...RUNTIME_FLAGS, '--until', 'job/check']);
    expect([await command.exited, command.logs(), readdirSync(stateFolder)], command.output.err).toEqual([
      0,
      ['app: hello'],
      [],
    ]);
  });
});
