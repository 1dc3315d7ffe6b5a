import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { eventually } from '../kit/lab';
import { container, exec, ready, restarts, sidecar, status, WEB } from '../kit/specs';
import { containersOf, pod, session } from './run.test-kit';

const POLITE = 'trap "echo stopping; exit 0" TERM; echo up; sleep 9999 & wait';
const stateOf = (folder: string) => readdirSync(`${folder}/podwright-0`);
const mountsIn = (folder: string) =>
  readFileSync('/proc/self/mounts', 'utf8')
    .split('\n')
    .filter((line) => line.includes(folder));

const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'api' }, stringData: { token: 'opensesame' } };
const withSecret = (name: string, script: string) =>
  pod(name, {
    volumes: [{ name: 'api', secret: { secretName: 'api' } }],
    containers: [container('app', script, { volumeMounts: [{ name: 'api', mountPath: '/api' }] })],
  });

describe.concurrent('podwright run', () => {
  it('starts a pod in order, restarts it by its probe, explains that, and stops it gracefully', async (test) => {
    const { run, podwright, folder } = session(test);
    const volumeMounts = [{ name: 'shared', mountPath: '/shared' }];
    const app = `trap "echo stopping; exit 0" TERM; cat /shared/greeting; mkdir /shared/once && touch /tmp/sick; sleep 9999 & wait`;
    const command = run([
      pod('shop', {
        volumes: [{ name: 'shared', emptyDir: {} }],
        initContainers: [
          container('init', 'echo hello >/shared/greeting; echo written', { volumeMounts }),
          sidecar('web', WEB.replace('exit 0', 'echo stopping; exit 0'), {
            startupProbe: { tcpSocket: { port: 8080 } },
          }),
        ],
        containers: [
          container('app', app, {
            volumeMounts,
            readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 20 },
            livenessProbe: exec('test ! -e /tmp/sick', { failureThreshold: 2 }),
          }),
        ],
      }),
    ]);
    const restarted = await command.until((each) => restarts(each, 'app') === 1 && ready(each));
    expect(status(restarted, 'app').lastState.terminated.message).toContain('liveness probe');
    expect(restarts(restarted, 'web')).toBe(0);
    await command.logged('app: stopping');
    expect(command.logs().slice(0, 3)).toEqual(['init: written', 'app: hello', 'app: stopping']);

    expect((await podwright('get')).out).toMatch(/\nshop +2\/2 +Running +1 /);
    expect((await podwright('logs', 'shop', '--previous')).out).toBe('hello\nstopping\n');
    expect((await podwright('logs', 'shop', '-c', 'init')).out).toBe('written\n');
    expect((await podwright('explain', 'shop')).out).toMatch(/app restarted .*: its liveness probe/);

    // The second instance has set its trap by the time that it greets.
    await eventually('a second greeting', () => command.logs().filter((line) => line === 'app: hello').length === 2);
    command.child.kill('SIGINT');
    expect(await command.exited).toBe(0);
    expect(command.logs().slice(-2)).toEqual(['app: stopping', 'web: stopping']);
    expect([containersOf(restarted), stateOf(folder)]).toEqual([0, []]);
  });

  it('exits with 1 when a pod fails, after its last line', async (test) => {
    const command = session(test).run([
      pod('job', { restartPolicy: 'Never', containers: [container('app', 'seq 3000; exit 3')] }),
    ]);
    expect(await command.exited).toBe(1);
    expect(command.logs()).toEqual(Array.from({ length: 3000 }, (_, index) => `app: ${index + 1}`));
    expect(status(command.latest(), 'app').state.terminated.exitCode).toBe(3);
  });

  it('cuts the grace period short at a second Ctrl-C', async (test) => {
    const script = 'trap "echo ignored" TERM; echo up; while :; do sleep 0.2; done';
    const command = session(test).run([
      pod('slow', { terminationGracePeriodSeconds: 3600, containers: [container('app', script)] }),
    ]);
    await command.logged('app: up');
    command.child.kill('SIGINT');
    await command.logged('app: ignored');
    command.child.kill('SIGINT');
    expect(await command.exited).toBe(0);
    expect(containersOf(command.latest())).toBe(0);
  });

  it('stops its pods when its reader leaves', async (test) => {
    const script = 'trap "exit 0" TERM; while :; do echo up; sleep 0.2; done';
    const command = session(test).run([pod('chatty', { containers: [container('app', script)] })]);
    const running = await command.until(ready);
    command.child.stdout.destroy();
    expect(await command.exited).toBe(0);
    expect([containersOf(running), command.output.err]).toEqual([0, expect.not.stringContaining('EPIPE')]);
  });

  it('never meets another run of the same manifest', async (test) => {
    const { run, podwright } = session(test);
    const [first, second] = [1, 2].map(() => run([pod('twin', { containers: [container('app', POLITE)] })]));
    const [, kept] = await Promise.all([first.until(ready), second.until(ready)]);
    expect((await podwright('logs', 'twin')).err).toContain(`--from run-${second.child.pid}`);
    first.child.kill('SIGTERM');
    expect(await first.exited).toBe(0);
    const now = JSON.parse((await podwright('get', 'twin', '-o', 'json', '--from', `run-${second.child.pid}`)).out);
    expect(now.status.containerStatuses).toEqual(kept.status.containerStatuses);
    expect(containersOf(kept)).toBe(2);
  });
});

// Any other run that started meanwhile would clean up too.
it('removes what a killed run left, and leaves a live one alone', async (test) => {
  const { run, folder } = session(test);
  const [killed, live] = ['killed', 'live'].map((name) =>
    run([secret, withSecret(name, `cat /api/token; echo; ${POLITE}`)]),
  );
  const [left, kept] = await Promise.all([killed.until(ready), live.until(ready)]);
  await killed.logged('app: opensesame');
  killed.child.kill('SIGKILL');
  await killed.exited;
  expect([containersOf(left), stateOf(folder).length]).toEqual([2, 2]);

  expect(await run([pod('next', { restartPolicy: 'Never', containers: [container('app', 'true')] })]).exited).toBe(0);
  expect([containersOf(left), containersOf(kept), stateOf(folder).length]).toEqual([0, 2, 1]);
  live.child.kill('SIGTERM');
  await live.exited;
  expect([stateOf(folder), mountsIn(folder)]).toEqual([[], []]);
});
