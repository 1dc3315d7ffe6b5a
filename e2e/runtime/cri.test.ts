import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { daemon, eventually, LAB, NODE_IP } from '../kit/lab';
import { IDLE } from '../kit/specs';
import { connect, ctr } from './runtime.test-kit';

const scope = (id, dead = []) => ({ id, isAbandoned: async (other) => dead.includes(other) });

/** Collects hints, from the one that says that the stream is open. */
async function hintsOf({ runtime, signal }) {
  const hints = [];
  runtime.watch((uid) => hints.push(uid), signal);
  await eventually('the stream is open', () => hints.length > 0);
  return hints;
}

describe('on containerd', () => {
  it("links each log under the kubelet's name, and removes both with the container", async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const { id, sandbox } = await startPod(IDLE);
    const [link, log] = [`/var/log/containers/web_shop_app-${id}.log`, `${sandbox.logDirectory}/app/0.log`];
    expect(readlinkSync(link)).toBe(log);
    expect(existsSync(log)).toBe(true);
    await runtime.removeContainer(id, signal);
    expect(() => readlinkSync(link)).toThrow(/ENOENT/);
    expect(existsSync(log)).toBe(false);
  });

  it.for(['removeContainer', 'removeSandbox'])('%s deletes a task that CRI does not know of', async (remove, test) => {
    const { runtime, signal, startPod } = connect(test);
    const { id, sandboxId } = await startPod(IDLE);
    await runtime.stopContainer(id, { graceMs: 0, signal });
    // As a start leaves it, if it is cancelled at the wrong instant.
    ctr('tasks', 'start', '--detach', '--null-io', id);
    expect(ctr('tasks', 'ls', '-q')).toContain(id);
    await runtime[remove](remove === 'removeContainer' ? id : sandboxId, signal);
    expect(ctr('tasks', 'ls', '-q') + ctr('containers', 'ls', '-q')).not.toContain(id);
  });

  it('publishes a host port', async (test) => {
    const hostPorts = [{ containerPort: 80, hostPort: 18_080, protocol: 'TCP' }];
    await connect(test).startPod('echo hello >/tmp/index.html; exec httpd -f -h /tmp', { sandbox: { hostPorts } });
    const page = await eventually('an answer', async () => (await fetch(`http://${NODE_IP}:18080`)).text());
    expect(page).toBe('hello\n');
  });

  it('kills an exec that is cancelled, without waiting for a timeout', async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const { id } = await startPod(IDLE);
    const isRunning = async () => (await runtime.exec(id, ['ps'], { signal })).output.includes('sleep 777');
    const caller = new AbortController();
    const rejected = expect(runtime.exec(id, ['sleep', '777'], { signal: caller.signal })).rejects.toThrow();
    await eventually('it runs', isRunning);
    caller.abort();
    await rejected;
    await eventually('it is killed', async () => !(await isRunning()), 10);
  });

  it('tells of a sandbox that dies', async (test) => {
    const node = connect(test);
    const { uid, sandboxId, observe } = await node.startPod(IDLE);
    const hints = await hintsOf(node);
    ctr('tasks', 'kill', '-s', 'KILL', sandboxId);
    await eventually('a hint', () => hints.includes(uid));
    expect((await observe()).sandboxes).toMatchObject([{ state: 'stopped', ips: [] }]);
  });

  it('gives up on a frozen daemon when told to, and goes on when it thaws', async (test) => {
    const { runtime, startPod } = connect(test);
    const { observe } = await startPod(IDLE);
    const before = await observe();
    daemon('containerd').signal('SIGSTOP');
    const call = runtime.info(AbortSignal.timeout(300)).finally(() => daemon('containerd').signal('SIGCONT'));
    await expect(call).rejects.toMatchObject({ name: 'TimeoutError' });
    expect(await observe()).toEqual(before);
  });

  it('finds the same pods after a restart of the daemon, and hears of exits again', async (test) => {
    const node = connect(test);
    const { uid, id, observe } = await node.startPod(IDLE);
    const before = await observe();
    const hints = await hintsOf(node);
    await daemon('containerd').stop();
    const failure = await node.runtime.info(node.signal).catch((error) => error);
    hints.length = 0;
    daemon('containerd').start();
    expect(failure).toMatchObject({ code: 'unavailable' });

    await eventually('a hint to re-list', () => hints.includes(undefined));
    expect(await observe()).toEqual(before);
    ctr('tasks', 'kill', '-s', 'KILL', id);
    await eventually('a hint of the exit', () => hints.includes(uid));
    expect((await observe()).instances[0].exit.code).toBe(137);
  });
});

describe('a run', () => {
  it('shares nothing with another run of the same pod, or with the node', async (test) => {
    const [one, two] = [connect(test, { scope: scope('one') }), connect(test, { scope: scope('two') })];
    const first = await one.startPod(IDLE);
    await two.start();
    const second = await two.startPod(IDLE, { uid: first.uid });
    const seenBy = async ({ runtime, signal }) =>
      (await runtime.list({ signal })).flatMap(({ instances }) => instances.map(({ id }) => id));
    expect([await seenBy(one), await seenBy(two)]).toEqual([[first.id], [second.id]]);
    const { runtime, signal } = connect(test);
    expect(await runtime.list({ uid: first.uid, signal })).toEqual([]);
  });

  it('removes what a dead run left, and leaves a live one alone', async (test) => {
    const dead = await connect(test, { scope: scope('dead') }).startPod(IDLE);
    const live = await connect(test, { scope: scope('live') }).startPod(IDLE);
    await connect(test, { scope: scope('next', ['dead']) }).start();
    expect(await dead.observe()).toBeUndefined();
    expect((await live.observe()).instances).toMatchObject([{ state: 'running' }]);
  });

  it("refuses a runtime that has a node's pod, even one that has a run's label", async (test) => {
    await connect(test).startPod(IDLE, { sandbox: { labels: { 'io.podwright.run': 'mine' } } });
    await expect(connect(test, { scope: scope('mine') }).start()).rejects.toThrow(/kubelet.*shop\/web/);
  });

  it('refuses the runtime of a kubelet that has no pods', async (test) => {
    const kubelet = spawn('kubelet', ['--config', process.env.LAB_NODE_CONFIG, '--root-dir', `${LAB}/idle-kubelet`], {
      stdio: 'ignore',
    });
    const exited = once(kubelet, 'exit');
    test.onTestFinished(async () => void (kubelet.kill('SIGKILL'), await exited));
    await once(kubelet, 'spawn');
    await expect(connect(test, { scope: scope('mine') }).start()).rejects.toThrow(`process ${kubelet.pid}`);
  });
});
