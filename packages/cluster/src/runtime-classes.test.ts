import { pod } from '@podwright/testing';
import { expect, it } from 'vitest';
import { startCluster } from './cluster.test-kit';
import { runtimeClasses } from './runtime-classes';

async function start(capabilities) {
  const { server, host, signal } = await startCluster({}, ({ runtime }) => (runtime.capabilities = capabilities));
  const plugin = runtimeClasses();
  await plugin.start(host);
  const [step] = plugin.steps;
  return { server, step, adjust: (spec, metadata?) => step.adjustSandbox({ pod: pod(spec, metadata), host, signal }) };
}

it("gives the class's handler, and never the default for a class that is missing", async () => {
  const { server, adjust } = await start({ runtimeHandlers: true });
  server.add('runtimeclasses', { metadata: { name: 'fast' }, handler: 'crun' });
  expect(await adjust({ runtimeClassName: 'fast' })).toEqual({ runtimeHandler: 'crun' });
  expect(await adjust({})).toBeUndefined();
  await expect(adjust({ runtimeClassName: 'gone' }, { name: 'other' })).rejects.toThrow(
    'RuntimeClass "gone" not found',
  );
});

it("keeps a pod's handler when its class is deleted", async () => {
  const { server, adjust } = await start({ runtimeHandlers: true });
  server.add('runtimeclasses', { metadata: { name: 'fast' }, handler: 'crun' });
  await adjust({ runtimeClassName: 'fast' });
  server.remove('runtimeclasses', 'fast');
  expect(await adjust({ runtimeClassName: 'fast' })).toEqual({ runtimeHandler: 'crun' });
});

it('honours the field only on a runtime that has handlers', async () => {
  expect((await start({ runtimeHandlers: true })).step.honours(pod())).toEqual([['spec', 'runtimeClassName']]);
  expect((await start({})).step.honours(pod())).toEqual([]);
});
