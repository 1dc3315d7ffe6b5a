import { PassThrough } from 'node:stream';
import { pod } from '@podwright/testing';
import { expect, it, vi } from 'vitest';
import { capture } from '../command.test-kit';
import { createScreen } from '../output/screen';
import { jsonReport, withBoundedBacklog } from './report';

it("drops and counts statuses that pile up unread, and keeps containers' lines", async () => {
  const pipe = new PassThrough();
  const [out, err] = [createScreen(pipe), capture()];
  const report = withBoundedBacklog(jsonReport({ out, err: err.screen, least: 'info' }), out);
  for (let count = 0; count < 20; count++) report.status({ ...pod(), padding: 'x'.repeat(2 ** 20) });
  report.line(pod().metadata, 'app', 'kept');
  let lines = 0;
  pipe.on('data', (bytes) => (lines += String(bytes).split('\n').length - 1));
  await vi.waitFor(
    () => expect([lines, err.text()]).toEqual([17, expect.stringContaining('Dropped 4 statuses')]),
    20_000,
  );
});
