import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { pod } from '@podwright/testing';
import { expect, it, vi } from 'vitest';
import { startHost, put, tempFolder } from '../host.test-kit';
import { logRotation } from './log-rotation';

function start() {
  const node = startHost();
  const folder = tempFolder();
  const file = put(join(folder, '0.log'));
  const runtime = Object.assign(node.runtime, {
    list: vi.fn(async () => [{ instances: [{ id: 'c1', logFile: file }] }]),
    reopenLog: vi.fn(async () => void put(file)),
  });
  node.host.putPod(pod(), { status: { containerStatuses: [{ containerID: 'cri://c1', state: { running: {} } }] } });
  logRotation({ maxBytes: 5, maxFiles: 3 }).start(node.host);
  const read = (name) => String((name.endsWith('.gz') ? gunzipSync : Buffer.from)(readFileSync(join(folder, name))));
  const files = () => Object.fromEntries(readdirSync(folder).map((name) => [name, read(name)]));
  return { ...node, runtime, file, files, check: () => node.round(10_000) };
}

it("keeps the newest files under the kubelet's names, compresses the older, and lists pods once", async () => {
  const { file, files, check, runtime } = start();
  put(`${file}.20291231-000000.tmp`, 'half');
  for (const text of ['first', 'second', 'third', 'tiny']) {
    put(file, text);
    await check();
  }
  expect(files()).toEqual({ '0.log': 'tiny', '0.log.20300101-000030': 'third', '0.log.20300101-000020.gz': 'second' });
  expect(runtime.list).toHaveBeenCalledOnce();
});

it('puts the file back if the runtime cannot reopen it', async () => {
  const { file, files, check, runtime, warnings } = start();
  runtime.reopenLog.mockRejectedValue(new Error('not running'));
  put(file, 'last words');
  await check();
  expect([files(), warnings]).toEqual([{ '0.log': 'last words' }, [expect.stringContaining('not running')]]);
});

it('has a missing file reopened', async () => {
  const { file, files, check } = start();
  rmSync(file);
  await check();
  expect(files()).toEqual({ '0.log': '' });
});

it('leaves the log of an instance that has exited', async () => {
  const { file, files, check, host } = start();
  await check();
  host.putPod(pod(), { status: { containerStatuses: [{ containerID: 'cri://c1', state: { terminated: {} } }] } });
  put(file, 'last words');
  await check();
  expect(files()).toEqual({ '0.log': 'last words' });
});

it('refuses to keep fewer than two files', () => {
  expect(() => logRotation({ maxFiles: 1 })).toThrow('at least 2 files');
});
