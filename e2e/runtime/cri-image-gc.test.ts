import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { container, eventually, IDLE, LAB, Pod, ready, useAgent } from '../kit';

const SOCKET = process.env.LAB_CRI.replace('unix://', '');
const ctr = (...args) => execFileSync('ctr', ['-a', SOCKET, '-n', 'k8s.io', 'images', ...args]).toString();
const tags = () =>
  ctr('list', '--quiet')
    .split('\n')
    .filter((name) => name.includes('/') && !name.includes('@'));
const agent = useAgent();

/** The lab's busybox under another ID. */
function addImage(name) {
  const folder = mkdtempSync(`${LAB}/image-`);
  const change = (file, edit) =>
    writeFileSync(`${folder}/${file}`, JSON.stringify(edit(JSON.parse(readFileSync(`${folder}/${file}`, 'utf8')))));
  execFileSync('tar', ['-C', folder, '-xf', `${LAB}/busybox.tar`]);
  change('config.json', (config) => ({ ...config, author: name }));
  change('manifest.json', ([manifest]) => [{ ...manifest, RepoTags: [name] }]);
  execFileSync('tar', ['-C', folder, '-cf', `${folder}.tar`, 'config.json', 'manifest.json', 'layer.tar']);
  ctr('import', `${folder}.tar`);
}

it('removes an image that is past its maximum age, but not one that is used, listed or pinned', async () => {
  const imageGCKeep = tags().filter((name) => name !== 'lab.test/pause:1');
  const before = tags();
  for (const name of ['gc.test/used:1', 'gc.test/unused:1']) addImage(name);
  const pod = await Pod.create({ containers: [container('app', IDLE, { image: 'gc.test/used:1' })] });
  await pod.until('it is ready', ready);

  await agent.restart('SIGTERM', { config: { imageMinimumGCAge: '1ms', imageMaximumGCAge: '2ms', imageGCKeep } });
  await eventually('it has collected', () => agent.log().includes('Removed image gc.test/unused:1'));
  await pod.stays('it runs on', ready, 1);
  expect(tags().sort()).toEqual([...before, 'gc.test/used:1'].sort());
});
