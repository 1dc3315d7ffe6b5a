import { describe, expect, it } from 'vitest';
import { manifest, sh, workspace } from '../command.test-kit';

function validate(documents, ...flags) {
  const { file, podwright } = workspace();
  return podwright('validate', file('pods.yaml', ...documents), ...flags);
}

const web = (spec = {}, fields = {}, metadata = {}) =>
  manifest('web', { containers: [sh('app', 'true', fields)], ...spec }, metadata);
const mount = { volumeMounts: [{ name: 'data', mountPath: '/data' }] };

describe('podwright validate', () => {
  it('has nothing to say of a good manifest', async () => {
    expect(await validate([web()], '--strict')).toEqual({ code: 0, out: '1 valid pod.\n', err: '' });
  });

  it("sets a file's name off from what is wrong with the whole of it", async () => {
    const { folder, podwright } = workspace();
    expect((await podwright('validate', `${folder}/web`)).err).toContain(`${folder}/web: no such file`);
  });

  it('warns of what the backend cannot honour, which fails under --strict', async () => {
    const pod = web({ volumes: [{ name: 'data', nfs: { server: 'nas', path: '/' } }] }, mount);
    const { code, err } = await validate([pod]);
    expect([code, err]).toEqual([0, expect.stringMatching(/warning\[unsupported-field\] spec.volumes\[0\].nfs/)]);
    expect((await validate([pod], '--strict')).code).toBe(2);
  });

  it("does not warn of a field that a plugin's step honours", async () => {
    const source = `export default { name: 'nas', steps: [{ honours: () => [['spec', 'volumes', 0]] }] };`;
    const pod = web({ volumes: [{ name: 'data', nfs: { server: 'nas', path: '/' } }] }, mount);
    expect((await validate([pod], '--strict', '--plugin', workspace().file('nas.mjs', source))).code).toBe(0);
  });

  it('fails a fault that is certain, and warns of a security setting that a runtime ignores', async () => {
    const fields = { env: [{ name: 'A', value: 'a\0' }], securityContext: { capabilities: { drop: ['CAP_KILL'] } } };
    const { code, err } = await validate([web({}, fields)]);
    expect(code).toBe(2);
    expect(err).toMatch(/yaml:\d+:\d+ spec.containers\[0\].env\[0\].*NUL/);
    expect(err).toMatch(/warning\[no-effect\] .*containerd ignores CAP_KILL/);
  });

  it('judges by the backend that --runtime names', async () => {
    const pod = web({ hostname: 'db' }, { command: undefined, tty: true });
    expect((await validate([pod], '--strict', '--runtime', 'docker')).code).toBe(0);
    const { findings } = JSON.parse((await validate([pod], '-o', 'json', '--runtime', 'process')).out);
    expect(findings.filter(({ severity }) => severity === 'warning').map(({ field }) => field)).toEqual([
      'spec.containers[0].command',
      'spec.containers[0].tty',
      'spec.hostname',
    ]);
  });

  it("checks annotations, its own and a plugin's", async () => {
    const source = `export default { name: 'team', validate: () => [{ path: ['metadata', 'name'], message: 'needs a team' }] };`;
    const pod = web({}, {}, { annotations: { 'podwright/readiness-expression': 'ready.app &&' } });
    const { code, out } = await validate([pod], '-o', 'json', '--plugin', workspace().file('team.mjs', source));
    expect(code).toBe(2);
    expect(JSON.parse(out).findings).toMatchObject([
      { severity: 'error', field: 'metadata.name', message: 'needs a team', line: 5 },
      { severity: 'error', field: 'metadata.annotations["podwright/readiness-expression"]', line: 7 },
    ]);
  });

  it('only notes what is skipped or missing, since a cluster may have it', async () => {
    const pod = web(
      { volumes: [{ name: 'data', configMap: { name: 'settings', items: [{ key: 'b', path: 'b' }] } }] },
      mount,
    );
    const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { a: '1' } };
    const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec: { ports: [{ port: 80 }] } };
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'web' } };
    const { code, err } = await validate([pod, settings, service, account], '--strict');
    expect(code).toBe(0);
    expect(err).toMatch(
      /note: .*ConfigMap settings has no key b.*\n.*note: .*Service web has no selector.*\n.*note: skipped ServiceAccount web/,
    );
  });
});
