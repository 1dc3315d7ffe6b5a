import { expect, it, vi } from 'vitest';
import { createRuntimeStore } from './runtime-store';

// The contract suite covers the rest, on each runtime that is made with the store.
const { signal } = new AbortController();

async function withContainer(fields = {}) {
  const container = { start: vi.fn(), stop: vi.fn(async () => {}), dispose: vi.fn(), ...fields };
  const store = createRuntimeStore({ createContainer: () => container });
  const sandbox = { pod: { name: 'web', namespace: 'default', uid: 'u' }, attempt: 0, annotations: {} };
  const sandboxId = await store.methods.createSandbox(sandbox, signal);
  const id = await store.methods.createContainer(sandboxId, { sandbox, name: 'app', attempt: 0 }, signal);
  return { ...store.methods, store, container, sandboxId, id };
}

it('starts a container once, and not in a stopped sandbox', async () => {
  const { startContainer, stopSandbox, container, sandboxId, id } = await withContainer();
  await startContainer(id, signal);
  await expect(startContainer(id, signal)).rejects.toMatchObject({ code: 'conflict' });
  await stopSandbox(sandboxId, signal);
  await expect(startContainer(id, signal)).rejects.toMatchObject({ code: 'operation-failed' });
  expect(container.start).toHaveBeenCalledOnce();
});

it('does not start a container that is being removed, and disposes of it once', async () => {
  const { startContainer, removeContainer, container, id } = await withContainer();
  const removals = [removeContainer(id, signal), removeContainer(id, signal)];
  await expect(startContainer(id, signal)).rejects.toMatchObject({ code: 'conflict' });
  await Promise.all(removals);
  expect(container.dispose).toHaveBeenCalledOnce();
});

it('still lists a container that could not be stopped', async () => {
  const { store, list, container } = await withContainer();
  container.stop.mockRejectedValueOnce(new Error('stuck'));
  await expect(store.clear()).rejects.toThrow('stuck');
  expect(await list({ signal })).toMatchObject([{ instances: [{ name: 'app' }] }]);
  await store.clear();
  expect(await list({ signal })).toEqual([]);
});
