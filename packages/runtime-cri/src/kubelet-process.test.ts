import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { temporaryFolder } from './fake-daemon.test-kit';
import { findKubelet } from './kubelet-process';

it.each([
  ['kubelet', ['--container-runtime-endpoint=unix:///ours.sock'], '', '42'],
  ['kubelet', ['--config', '/config'], 'containerRuntimeEndpoint: "unix:///ours.sock"\n', '42'],
  ['kubelet', ['--config=config'], '{"kind":"x","containerRuntimeEndpoint":"/ours.sock"}', '42'],
  [
    'kubelet',
    ['--config=/config', '--container-runtime-endpoint', '/other.sock'],
    'containerRuntimeEndpoint: /ours.sock',
    undefined,
  ],
  ['kubelet', ['--config=/config'], '# containerRuntimeEndpoint: /ours.sock', undefined],
  ['crictl', ['--container-runtime-endpoint=/ours.sock'], '', undefined],
])('%s %j with the file %j gives %s', async (name, args, config, found) => {
  const proc = temporaryFolder();
  mkdirSync(`${proc}/42/root`, { recursive: true });
  symlinkSync('root', `${proc}/42/cwd`);
  const files = {
    comm: `${name}\n`,
    cmdline: [name, ...args, ''].join('\0'),
    'root/config': config,
    'root/ours.sock': '',
    'root/other.sock': '',
  };
  for (const [path, text] of Object.entries(files)) writeFileSync(`${proc}/42/${path}`, text);
  expect(await findKubelet(`${proc}/42/root/ours.sock`, proc)).toBe(found);
});
