import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { manifest, sh, workspace } from '../command.test-kit';

const idle = (name, script = '', fields = {}) =>
  manifest(name, { containers: [sh('app', `${script}\nexec sleep 600`, fields)] });
const job = (name, script, spec = {}, restartPolicy = 'Never') => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name },
  spec: { template: { spec: { restartPolicy, containers: [sh('app', script)] } }, ...spec },
});

function run(documents, ...flags) {
  const space = workspace();
  const file = space.file('app/pods.yaml', ...(typeof documents === 'function' ? documents(space) : documents));
  const all = flags.map((flag) => flag.replaceAll('FOLDER', space.folder));
  return {
    ...space,
    ...space.start('run', '--runtime', 'process', '--root-dir', join(space.folder, 'state'), join(file, '..'), ...all),
  };
}

describe('a Job', () => {
  it('that keeps failing under OnFailure ends the run', async () => {
    const command = run([job('test', 'exit 1', { backoffLimit: 1 }, 'OnFailure')]);
    expect([await command.exited, command.out()]).toEqual([
      1,
      expect.stringContaining('Job test failed: BackoffLimitExceeded'),
    ]);
  });

  it('counts as a whole', async () => {
    const command = run(({ folder }) => [job('queue', `mkdir ${folder}/first`, { parallelism: 2, backoffLimit: 1 })]);
    expect([await command.exited, command.out()]).toEqual([0, expect.stringContaining('✗ Failed')]);
  });
});

describe('--until', () => {
  it.each([
    ['good', 0],
    ['bad', 1],
  ])('job/%s gives %i, whatever the other Job did', async (name, code) => {
    const command = run(
      [idle('web'), job('good', 'echo good-end'), job('bad', 'echo bad-end; exit 3')],
      '--until',
      `job/${name}`,
    );
    expect([await command.exited, command.out()]).toEqual([code, expect.stringContaining(`│ ${name}-end`)]);
  });

  it('gives 1 if the run is stopped first', async () => {
    const command = run([job('slow', 'echo up; exec sleep 600')], '--until', 'job/slow');
    await command.says('│ up');
    command.interrupt('SIGTERM');
    expect(await command.exited).toBe(1);
  });

  it.each([
    [['--until', 'job/tset'], 'This run has no Job tset. It has: test.'],
    [['--until', 'test'], 'It must be job/NAME.'],
    [['--until', 'job/test', '--then', 'true'], 'cannot be used with'],
    [['--publish', '80'], 'It must be [HOSTPORT:]svc/NAME:PORT'],
    [['--publish', 'svc/web:80'], 'This run has no Service web.'],
    [['--watch', '-'], 'cannot follow standard input'],
  ])('%j is bad input', async (flags, message) => {
    const command = run([job('test', 'true')], ...flags);
    expect([await command.exited, command.out(), command.err()]).toEqual([2, '', expect.stringContaining(message)]);
  });
});

describe('--then', () => {
  it('runs once Jobs have completed, with the published ports, and gives its status', async () => {
    const spec = { type: 'NodePort', selector: { app: 'web' }, ports: [{ port: 11_090 }] };
    const documents = ({ folder }) => [
      idle('web'),
      job('migrate', `sleep 0.2; echo migrated >${folder}/data`),
      { apiVersion: 'v1', kind: 'Service', metadata: { name: 'my-web' }, spec },
    ];
    const command = run(
      documents,
      '--then',
      'cat FOLDER/data; printf "$MY_WEB_SERVICE_HOST:$MY_WEB_SERVICE_PORT"; exit 7',
    );
    expect(await command.exited).toBe(7);
    expect(command.out()).toMatch(/is at (127.0.0.1:\d+)[^]*\nmigrated\n\1\n[^]*web +■ Stopped/);
  });

  it('keeps standard output to JSON', async () => {
    const command = run([idle('web')], '--output', 'json', '--then', 'echo hello');
    expect([await command.exited, command.err()]).toEqual([0, expect.stringContaining('hello\n')]);
    expect(command.out()).not.toContain('hello');
  });

  it('is not run if a pod fails first', async () => {
    const command = run([idle('web'), job('migrate', 'exit 3')], '--then', 'touch FOLDER/ran');
    expect([await command.exited, existsSync(`${command.folder}/ran`)]).toEqual([1, false]);
    expect(command.out()).toMatch(/not all came up[^]*✗ migrate\b.*3/);
  });

  it('is not run after --timeout, which explains each pod that held it back', async () => {
    const stuck = idle('stuck', '', { readinessProbe: { exec: { command: ['false'] } } });
    const command = run([stuck], '--then', 'touch FOLDER/ran', '--timeout', '500ms');
    expect([await command.exited, existsSync(`${command.folder}/ran`)]).toEqual([1, false]);
    expect(command.out()).toMatch(/Not all was Ready after 500ms\n.*✗ stuck is not Ready: \S/);
  });

  it('is stopped with the run', async () => {
    const command = run([idle('web')], '--then', 'echo testing; exec sleep 600');
    await command.says('testing');
    command.interrupt('SIGTERM');
    expect(await command.exited).toBe(143);
  });
});

it('--watch applies an edit, and keeps what runs after a bad one', async () => {
  const pods =
    (version) =>
    ({ folder }) => [idle('kept', `echo start >>${folder}/kept`), idle('web', `echo ${version}`)];
  const command = run(pods('one'), '--watch');
  await command.says('│ one');
  command.file('app/pods.yaml', 'kind: [');
  await command.says('The edit is not applied');
  expect((await command.podwright('get', '--names')).out).toBe('kept\nweb\n');
  command.file('app/pods.yaml', ...pods('two')(command));
  await command.says('│ two');
  command.file('app/more.yaml', job('added', 'echo three'));
  await command.says('│ three');
  await vi.waitFor(() => expect(readFileSync(`${command.folder}/kept`, 'utf8')).toBe('start\n'), 20_000);
  command.interrupt();
  expect([await command.exited, command.out()]).toEqual([0, expect.not.stringContaining('Failed')]);
});
