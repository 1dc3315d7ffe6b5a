import { pod, seconds } from '@podwright/testing';
import { expect, it } from 'vitest';
import { startNode } from '../node.test-kit';

it("quotes a crashed container's last lines, across a restart of the agent, until it exits cleanly", async () => {
  const node = await startNode(pod());
  for (let line = 1; line <= 20; line += 1) node.newest('app').print(`line ${line}\n`);
  node.newest('app').print(`  at ${'x'.repeat(1000)}`, 'stderr');
  expect(node.explain().lastOutput).toBeUndefined();
  node.newest('app').exit(1);
  await node.clock.advance(seconds(2));
  const lines = [...Array.from({ length: 9 }, (_, index) => `line ${index + 12}`), `  at ${'x'.repeat(294)}…`];
  expect(node.explain().lastOutput).toEqual([{ container: 'app', lines }]);

  const next = await node.restartAgent();
  expect(next.explain().lastOutput).toEqual([{ container: 'app', lines }]);
  next.newest('app').exit(0);
  await next.clock.advance(seconds(2));
  expect(next.explain().lastOutput).toBeUndefined();
});
