import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { manifest, sh, workspace } from '../command.test-kit';

// The shell would tell of a `sleep` that the signal ended, at no fixed place among the other lines.
const POLITE = 'exec 2>&-; trap "echo bye; exit 1" TERM; echo up; while :; do sleep 0.05; done';
const STUBBORN = 'trap "echo ignored" TERM; echo up; while :; do sleep 0.05; done';
const job = (script, metadata = {}) =>
  manifest('job', { restartPolicy: 'Never', containers: [sh('app', script)] }, metadata);

function run(documents, ...flags) {
  const space = workspace();
  const state = join(space.folder, 'state');
  const file = space.file('pods.yaml', ...(typeof documents === 'function' ? documents(space) : documents));
  return { ...space, state, ...space.start('run', '--runtime', 'process', '--root-dir', state, file, ...flags) };
}

const linesOf = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => line.replace(/^\s*[\d.]+s\s+/, '').replace(/\s+/g, ' '));

describe('podwright run', () => {
  it("prints a pod's life in order, exits with 0 and leaves nothing", async () => {
    const spec = {
      restartPolicy: 'Never',
      initContainers: [sh('init', 'echo first')],
      containers: [sh('app', 'printf last')],
    };
    const command = run([manifest('job', spec)]);
    expect(await command.exited).toBe(0);
    expect(linesOf(command.out()).filter((line) => !line.includes('Ready'))).toEqual([
      'job/init ▸ started (init container)',
      'job/init │ first',
      'job/init ■ exited with code 0',
      'job/app ▸ started',
      'job/app │ last',
      'job/app ■ exited with code 0',
      'job ✓ Succeeded',
    ]);
    expect([...readdirSync(command.state), ...readdirSync(join(command.folder, 'sockets'))]).toEqual([]);
  });

  it('prints statuses, events and logs as JSON lines, and exits with 1 if a pod failed', async () => {
    const command = run([job('echo hi; exit 3')], '--output', 'json');
    expect(await command.exited).toBe(1);
    const objects = command
      .out()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(objects).toContainEqual({ type: 'log', pod: 'job', namespace: 'default', container: 'app', line: 'hi' });
    expect(objects.filter(({ type }) => type === 'event').map(({ event }) => event.reason)).toContain('Started');
    expect(objects.findLast(({ type }) => type === 'status').pod.status.phase).toBe('Failed');
  });

  it('exits with 1 for a pod that is rejected', async () => {
    const command = run([manifest('win', { os: { name: 'windows' }, containers: [sh('app', 'true')] })]);
    expect(await command.exited).toBe(1);
    expect(command.out()).toContain('PodOSNotSupported');
  });

  it.each(['SIGINT', 'SIGTERM', 'SIGPIPE'])('stops gracefully at %s, and that is no failure', async (signal) => {
    const command = run([job(POLITE)]);
    await command.says('│ up');
    command.interrupt(signal);
    expect(await command.exited).toBe(0);
    expect(linesOf(command.out()).slice(-3)).toEqual([
      'job/app │ bye',
      'job/app ■ exited with code 1',
      'job ■ Stopped',
    ]);
  });

  it('reports no instance twice when a pod is stopped during a back-off', async () => {
    const command = run([manifest('loop', { containers: [sh('app', 'echo boom; exit 3')] })]);
    await command.says('CrashLoopBackOff');
    command.interrupt();
    await command.exited;
    const count = (text) => command.out().split(text).length - 1;
    expect([count('▸ started\n'), count('(restart 1)')]).toEqual([1, 1]);
  });

  it('does not say that a container started when it could not', async () => {
    const containers = [sh('app', '', { command: ['no-such-program'] })];
    const command = run([manifest('job', { restartPolicy: 'Never', containers })]);
    expect(await command.exited).toBe(1);
    expect(command.out()).toContain('Cannot run "no-such-program"');
    expect(command.out()).not.toContain('▸ started');
  });

  it('gives one note for all that has no meaning for host processes', async () => {
    const command = run([job('true'), job('true', { name: 'second' })]);
    expect(await command.exited).toBe(0);
    expect(command.err()).toMatch(/^\S+ note: spec.containers\[0\].image: not used.*DNS.\n$/);
  });

  it('names --root-dir when it cannot make its folder there', async () => {
    const command = run([job('true')], '--root-dir', workspace().file('taken', ''));
    expect(await command.exited).toBe(2);
    expect(command.err()).toMatch(/Cannot make a folder in .*taken.*--root-dir/);
  });

  it('cuts the grace period short at the second interrupt', async () => {
    const command = run([manifest('slow', { terminationGracePeriodSeconds: 3600, containers: [sh('app', STUBBORN)] })]);
    await command.says('│ up');
    command.interrupt();
    await command.says('│ ignored');
    command.interrupt();
    expect(await command.exited).toBe(0);
    expect(command.out()).toContain('exited with code 137');
  });

  it('gives every error at once, and starts nothing', async () => {
    const command = run(({ folder }) => [
      job(`touch ${folder}/ran`),
      manifest('typo', { containers: [sh('app', 'true', { livenesProbe: {} })] }),
      manifest(
        'policy',
        { containers: [sh('app', 'true')] },
        { annotations: { 'podwright/readiness-exclude': 'nobody' } },
      ),
      manifest('aliases', { hostAliases: [{ ip: '10.0.0.1', hostnames: ['db'] }], containers: [sh('app', 'true')] }),
    ]);
    expect(await command.exited).toBe(2);
    expect(command.err()).toMatch(
      /pods.yaml:\d+:\d+ .*livenesProbe[^]*nobody[^]*spec.hostAliases[^]*3 errors. Nothing was started/,
    );
    expect(existsSync(join(command.folder, 'ran'))).toBe(false);
  });

  it('refuses files with no pod in them', async () => {
    const command = run([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } }]);
    expect(await command.exited).toBe(2);
    expect(command.err()).toContain('no pod to run');
  });

  it('says which Secret is missing, and lets the pod wait as the kubelet does', async () => {
    const env = [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'api', key: 'token' } } }];
    const command = run([manifest('web', { containers: [sh('app', 'true', { env })] })]);
    await command.says('CreateContainerConfigError');
    expect(command.err()).toMatch(/secretKeyRef: none of the files has a Secret api in namespace default/);
    expect((await command.podwright('explain', 'web')).out.split('\n')[1]).toMatch(/secret.*api/i);
  });

  it('refuses before anything starts what can never start', async () => {
    const command = run([
      manifest('nul', { containers: [sh('app', 'true', { env: [{ name: 'A', value: 'a\0b' }] })] }),
    ]);
    expect([await command.exited, command.err()]).toEqual([
      2,
      expect.stringMatching(/env\[0\].*NUL[^]*Nothing was started/),
    ]);
  });

  it.each([
    ['a source', `sources: [{ name: 'stuck', start: (_, { log }) => hang(log) }]`],
    ['a plugin', 'start: ({ log }) => hang(log)'],
  ])('stops at Ctrl-C while %s never returns from start', async (_, part) => {
    const source = `const hang = (log) => new Promise(() => log.info('hanging')); export default { name: 'stuck', ${part} };`;
    const command = run([job(POLITE)], '--plugin', workspace().file('stuck.mjs', source));
    await command.says('hanging');
    command.interrupt();
    expect([await command.exited, readdirSync(command.state)]).toEqual([0, []]);
  });

  it("takes a plugin's setup in place of its own", async () => {
    const setup = `() => ({ list: async () => [], release() {}, remove() {}, prepare: () => Promise.reject(new Error('my own setup')) })`;
    const command = run(
      [job('true')],
      '--plugin',
      workspace().file('setup.mjs', `export default { name: 'own', setup: ${setup} };`),
    );
    await command.says('my own setup');
  });

  it('loads a plugin from a file', async () => {
    const plugin = workspace().file(
      'deny.mjs',
      `export default () => ({ name: 'deny', admit: () => ({ reason: 'Closed', message: 'not today' }) });`,
    );
    const command = run([job('true')], '--plugin', plugin);
    expect(await command.exited).toBe(1);
    expect(command.out()).toContain('Failed: Closed: Pod was rejected: not today');
  });

  it.each([
    ['export const a = 1;', 'default export'],
    ['throw new Error("boom");', 'boom'],
  ])('refuses the plugin %j', async (source, why) => {
    const command = run([job('true')], '--plugin', workspace().file('bad.mjs', source));
    expect(await command.exited).toBe(2);
    expect(command.err()).toMatch(new RegExp(`Cannot load --plugin .*bad.mjs: .*${why}`));
  });
});
