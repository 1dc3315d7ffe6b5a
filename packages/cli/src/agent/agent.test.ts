import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { manifest, sh, workspace } from '../command.test-kit';

const alone = ({ folder }) => [
  'agent',
  '--runtime=process',
  `--root-dir=${folder}/root`,
  '--enable-server=false',
  '--hostname-override=Edge',
  '--node-ip=127.0.0.1',
];

describe('podwright agent', () => {
  it('runs static pods with no cluster, answers get, and keeps checkpoints in its root folder', async () => {
    const space = workspace();
    const pods = space.file('pods/web.yaml', manifest('web', { containers: [sh('app', 'exec sleep 600')] }));
    const agent = space.start(
      ...alone(space),
      '--pod-manifest-path',
      pods,
      '--cpu-manager-policy=none',
      '--housekeeping-interval',
      '5',
    );
    await agent.says('Started');
    await vi.waitFor(
      async () => expect((await space.podwright('get', '--from', 'agent')).out).toMatch(/web-edge +1\/1 +Running/),
      20_000,
    );
    expect(readdirSync(join(space.folder, 'root/podwright/checkpoints'))).toHaveLength(1);
    expect(agent.err().match(/does not act on.*/g)).toEqual([
      'does not act on these settings: --cpu-manager-policy, --housekeeping-interval',
    ]);
    expect(await space.podwright(...alone(space))).toMatchObject({
      code: 1,
      err: expect.stringContaining('in use by another agent'),
    });
    agent.interrupt('SIGTERM');
    expect(await agent.exited).toBe(0);
  });

  it.each([
    [['--kubeconfig=none'], '--unsafe-host-processes'],
    [['--kubeconfig=none', '--bootstrap-kubeconfig=b', '--unsafe-host-processes'], 'A bootstrap is not possible'],
    [['--config=none.yaml'], 'Cannot read the configuration'],
    [['--hostname-override=../x'], "cannot be a node's name"],
    [['--node-ip=localhost'], 'an IP address'],
    [['--min-probe-period=5'], 'a duration'],
    [['--kubeconfg=x'], 'Did you mean --kubeconfig?'],
  ])('exits with 2 for %j', async (flags, why) => {
    const space = workspace();
    expect(await space.podwright(...alone(space), ...flags)).toMatchObject({
      code: 2,
      err: expect.stringContaining(why),
    });
  });

  it("stops at a signal while a plugin's start hangs", async () => {
    const space = workspace();
    const plugin = space.file(
      'p.mjs',
      `export default { name: 'p', start: ({ log }) => new Promise(() => log.info('Hanging')) };`,
    );
    const agent = space.start(...alone(space), `--plugin=${plugin}`);
    await agent.says('Hanging');
    agent.interrupt('SIGTERM');
    expect(await agent.exited).toBe(0);
    expect(agent.err()).not.toContain('Started');
  });

  it("exits at a second signal while a plugin's stop hangs", async () => {
    const space = workspace();
    const plugin = space.file('p.mjs', `export default { name: 'p', stop: () => new Promise(() => {}) };`);
    const agent = space.start(...alone(space), `--plugin=${plugin}`);
    await agent.says('Started');
    const repeating = setInterval(agent.interrupt, 50);
    expect(await agent.exited.finally(() => clearInterval(repeating))).toBe(1);
  });

  it("shows a plugin's faults in the default log, and lets it read a setting", async () => {
    const space = workspace();
    const pods = space.file('pods/web.yaml', manifest('web', { containers: [sh('app', 'exec sleep 600')] }));
    const plugin = space.file(
      'p.mjs',
      `const settings = { name: 'kubelet-settings' };
      export default ({ word }) => ({
        name: 'p',
        needs: [settings],
        actsOn: ['--cpu-manager-policy'],
        mutate() {},
        start: (host) => host.log.info(word + host.use(settings).get('--cpu-manager-policy')),
        readiness() { throw new Error('broken policy'); },
      });`,
    );
    const flags = [
      `--plugin=${plugin}`,
      `--plugin-options=${plugin}={"word":"policy:"}`,
      '--cpu-manager-policy=static',
    ];
    const agent = space.start(...alone(space), `--pod-manifest-path=${pods}`, ...flags);
    for (const text of ['mutate', 'policy:static', 'broken policy']) await agent.says(text);
    expect(
      agent
        .err()
        .match(/^\S+ (WARN|ERROR) .*/gm)
        .filter((line) => !/mutate|broken policy/.test(line)),
    ).toEqual([]);
  });

  it('takes the flags that its systemd unit gives it', async () => {
    const unit = readFileSync(new URL('../../../../tools/systemd/podwright.service', import.meta.url), 'utf8');
    const space = workspace();
    const flags = /PODWRIGHT_ARGS=(.*)"/.exec(unit)[1].replaceAll('=/', `=${space.folder}/`).split(' ');
    expect((await space.podwright(...alone(space), ...flags)).err).toContain(
      `configuration in ${space.folder}/var/lib/kubelet/config.yaml`,
    );
  });
});
