import { loadBackend } from '@podwright/kubelet';
import { processMayMount } from '@podwright/machine';
import { readResources } from '@podwright/manifests';
import { expect, it, onTestFinished, vi } from 'vitest';
import { manifest, sh, workspace } from '../command.test-kit';
import { check } from './check';

vi.mock('@podwright/machine', async (original) => ({ ...(await original()), processMayMount: vi.fn() }));

it.each([
  [true, []],
  [false, [expect.stringContaining('this volume is kept on disk')]],
])("judges root's run by whether the process may mount (%s)", async (mayMount, messages) => {
  const getuid = vi.spyOn(process, 'getuid').mockReturnValue(0);
  onTestFinished(() => getuid.mockRestore());
  vi.mocked(processMayMount).mockReturnValue(mayMount);
  const pod = manifest('web', {
    containers: [sh('app', 'true', { volumeMounts: [{ name: 'data', mountPath: '/data' }] })],
    volumes: [{ name: 'data', emptyDir: { medium: 'Memory' } }],
  });
  const resources = await readResources([workspace().file('pod.yaml', pod)]);
  const { findings } = await check(resources, { backend: await loadBackend('cri'), plugins: [], purpose: 'run' });
  expect(findings.map(({ message }) => message)).toEqual(messages);
});
