import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { eventually, IDLE, IMAGE, LAB, NODE_IP, WEB } from '../kit';
import { connect, docker } from './runtime.test-kit';

const get = (host, port) => eventually('an answer', async () => (await fetch(`http://${host}:${port}`)).text());

describe.concurrent('the Docker runtime', () => {
  it("keeps runs, the node and Docker's other containers apart, and cleans up after a dead run alone", async (test) => {
    const scope = (id) => ({ id, isAbandoned: async (other) => other === 'dead' });
    const [live, dead, next] = ['live', 'dead', 'next'].map((id) => connect(test, { scope: scope(id) }));
    const node = connect(test);
    const uid = randomUUID();
    const [ofLive, ofDead, ofNode] = await Promise.all([live, dead, node].map((each) => each.startPod(IDLE, { uid })));
    // An image committed from a container passes that container's labels on.
    const copy = await docker('commit', '--pause=false', ofDead.id);
    const foreign = await docker('run', '-d', '--network=none', copy);
    test.onTestFinished(() => docker('rm', '-f', foreign).then(() => void docker('rmi', copy)));

    expect((await ofDead.observe()).instances.map(({ id }) => id)).toEqual([ofDead.id]);
    await next.start();
    expect(await next.runtime.list({ signal: next.signal })).toEqual([]);
    for (const id of [foreign, ofLive.id, ofNode.id, ofLive.sandboxId]) {
      await next.runtime.stopContainer(id, { graceMs: 0, signal: next.signal });
      await next.runtime.removeSandbox(id, next.signal);
      await expect(next.runtime.exec(id, ['true'], { signal: next.signal })).rejects.toMatchObject({
        code: 'not-found',
      });
      expect(await docker('inspect', '-f', '{{.State.Running}}', id)).toBe('true');
    }
    expect(await ofDead.observe()).toBeUndefined();
  });

  it('tells of a container that someone else removes', async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const pod = await startPod();
    const hints = [];
    runtime.watch((uid) => hints.push(uid), signal);
    await eventually('the stream is open', () => hints.length > 0);
    await docker('rm', '-f', pod.id);
    await eventually('an exit and a removal', () => hints.filter((uid) => uid === pod.uid).length === 2);
    expect((await pod.observe()).instances).toEqual([]);
  });

  it('publishes host ports, and leaves nothing of a sandbox whose port is taken', async (test) => {
    const { runtime, signal, startPod } = connect(test);
    const sandbox = { hostPorts: [{ containerPort: 8080, hostPort: 18431 }] };
    await startPod(WEB, { sandbox });
    expect(await get(NODE_IP, 18431)).toBe('hello\n');
    const uid = randomUUID();
    await expect(startPod(IDLE, { uid, sandbox })).rejects.toThrow(/18431.*already allocated/);
    expect(await runtime.list({ uid, signal })).toEqual([]);
  });

  it.for([true, undefined])(
    'relays probe ports through loopback only when it must (forced: %s)',
    async (relayPorts, test) => {
      const pod = await connect(test, { relayPorts }).startPod(WEB, { sandbox: { probePorts: [8080] } });
      const { relays, ips } = (await pod.observe()).sandboxes[0];
      expect(relays).toEqual(relayPorts && { 8080: { host: '127.0.0.1', port: expect.any(Number) } });
      expect(await (relays ? get(relays[8080].host, relays[8080].port) : get(ips[0], 8080))).toBe('hello\n');
    },
  );

  it("applies limits, Kubernetes' seccomp default and mounts with odd paths", async (test) => {
    const { startPod } = connect(test);
    const odd = `${LAB}/a:b,c d`;
    mkdirSync(odd, { recursive: true });
    writeFileSync(
      `${odd}/profile`,
      '{"defaultAction":"SCMP_ACT_ALLOW","syscalls":[{"names":["mkdir","mkdirat"],"action":"SCMP_ACT_ERRNO"}]}',
    );
    const [plain, confined] = await Promise.all([
      startPod(IDLE, { container: { mounts: [{ hostPath: odd, containerPath: '/x:ro', readOnly: false }] } }),
      startPod(IDLE, {
        container: {
          resources: { cpuQuotaMicros: 50_000, cpuPeriodMicros: 100_000 },
          security: {
            allowPrivilegeEscalation: false,
            seccompProfile: { type: 'Localhost', localhostProfile: `${odd}/profile` },
          },
        },
      }),
    ]);
    expect(await plain.sh('mkdir /x:ro/new; ls /x:ro')).toBe('new\nprofile\n');
    expect(await docker('inspect', '-f', '{{.HostConfig.SecurityOpt}}', plain.id)).toBe('[seccomp=unconfined]');
    expect(await confined.sh('grep NoNewPrivs /proc/1/status; mkdir /new')).toMatch(/1\n.*not permitted/);
    expect(await confined.sh('cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us')).toMatch(/^50000/);
  });

  it('says that it is the pause image which it cannot get', async (test) => {
    await expect(connect(test, { pauseImage: '127.0.0.1:9/pause:1' }).startPod()).rejects.toThrow(
      /^Cannot get the pause image 127.0.0.1:9\/pause:1.*refused.*--pod-infra-container-image/,
    );
  });

  it('removes a folder through the daemon, and nothing that a link or a mount leads to', async (test) => {
    const { runtime, signal } = connect(test);
    const [folder, data] = [`${LAB}/remove/a pod`, `${LAB}/remove/data`];
    for (const path of [`${folder}/deep/mount`, data]) mkdirSync(path, { recursive: true });
    writeFileSync(`${data}/precious`, '');
    symlinkSync(data, `${folder}/deep/link`);
    execFileSync('mount', ['--bind', data, `${folder}/deep/mount`]);
    await expect(runtime.removeFolder(folder, signal)).rejects.toMatchObject({ code: 'unsafe-path' });
    execFileSync('umount', [`${folder}/deep/mount`]);
    await runtime.removeFolder(folder, signal);
    expect([existsSync(folder), existsSync(`${data}/precious`)]).toEqual([false, true]);
    expect(await docker('ps', '-aq', '--filter', 'name=podwright_remove')).toBe('');
  });

  it("runs the image's own command when the pod names none", async (test) => {
    const container = { image: IMAGE, command: [], args: ['echo', 'from args'] };
    expect(await (await connect(test).startPod('', { container })).log({ follow: true })).toBe('from args\n');
  });
});
