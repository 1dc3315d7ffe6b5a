import assert from 'node:assert/strict';
import { isIP } from 'node:net';
import { rejectsWith, UNKNOWN_ID, type Check } from './check-context';

export const sandboxChecks: Check[] = [
  {
    name: 'names itself with a scheme for container IDs',
    async run({ runtime, signal }) {
      const { name, version } = await runtime.info(signal);
      assert.match(name, /^[a-z][a-z0-9+.-]*$/);
      assert.ok(version, 'It has no version');
    },
  },
  {
    name: 'lists a new sandbox as ready, with what it was given',
    async run({ runtime, signal, pod, sandbox, observe }) {
      assert.deepEqual(await runtime.list({ uid: pod.uid, signal }), []);
      const annotations = { 'example.com/note': 'two\nlines, "quoted" é', empty: '' };
      const id = await sandbox({ attempt: 2, annotations, labels: { app: 'web' } });
      const observed = await observe();
      assert.deepEqual([observed?.pod, observed?.instances, observed?.sandboxes.length], [pod, [], 1]);
      const listed = observed!.sandboxes[0]!;
      assert.deepEqual([listed.id, listed.attempt, listed.state], [id, 2, 'ready']);
      assert.deepEqual({ ...listed.annotations }, annotations);
      assert.ok(Math.abs(listed.createdAt - Date.now()) < 120_000, 'createdAt is not in milliseconds since the epoch');
      assert.equal(listed.hostNetwork, !runtime.capabilities.podNetwork);
      assert.equal(listed.ips.length === 0, listed.hostNetwork);
      for (const ip of listed.ips) assert.ok(isIP(ip), `${ip} is not an address`);

      const all = await runtime.list({ signal });
      assert.deepEqual(
        all.filter((each) => each.pod.uid === pod.uid),
        [observed],
      );
      assert.deepEqual(await runtime.list({ uid: `not-${pod.uid}`, signal }), []);
    },
  },
  {
    name: "gives a sandbox on the host's network no address",
    async run({ sandbox, observe }) {
      await sandbox({ hostname: undefined, namespaces: { network: 'host', ipc: 'pod', pid: 'container' } });
      const listed = (await observe())?.sandboxes[0];
      assert.deepEqual([listed?.hostNetwork, listed?.ips], [true, []]);
    },
  },
  {
    name: 'kills what runs in a sandbox that is stopped, and keeps it apart from its successor',
    async run({ runtime, signal, sandbox, serve, start, create, observe, instance }) {
      const first = await sandbox();
      const old = await serve('ignore');
      await runtime.stopSandbox(first, signal);
      await runtime.stopSandbox(first, signal);
      assert.equal((await instance(old)).state, 'exited');

      const second = await sandbox({ attempt: 1 });
      await rejectsWith('conflict', create({}));
      const fresh = await start({}, { attempt: 1 });
      const states = (await observe())?.sandboxes.map(({ id, state }) => [id, state] as const);
      assert.deepEqual(Object.fromEntries(states ?? []), { [first]: 'stopped', [second]: 'ready' });
      assert.deepEqual([(await instance(old)).sandboxId, (await instance(fresh)).sandboxId], [first, second]);
    },
  },
  {
    name: 'removes a sandbox with its containers',
    async run({ runtime, signal, sandbox, start, create, observe }) {
      const id = await sandbox();
      await start({});
      await create({}, { name: 'unstarted' });
      await runtime.removeSandbox(id, signal);
      assert.equal(await observe(), undefined);
      await rejectsWith('not-found', create({}, { name: 'late' }));
    },
  },
  {
    name: 'stops and removes what is gone without complaint, and starts nothing unknown',
    async run({ runtime, signal }) {
      await runtime.stopContainer(UNKNOWN_ID, { graceMs: 1000, signal });
      await runtime.removeContainer(UNKNOWN_ID, signal);
      await runtime.stopSandbox(UNKNOWN_ID, signal);
      await runtime.removeSandbox(UNKNOWN_ID, signal);
      await rejectsWith('not-found', runtime.startContainer(UNKNOWN_ID, signal));
    },
  },
  {
    name: 'shows its pods to the next agent',
    applies: ({ runtime }) => runtime.capabilities.outlivesAgent,
    async run({ fixture: { successor }, signal, pod, serve, observe, exited }) {
      assert.ok(successor, 'The runtime declares outlivesAgent, so the fixture needs a successor');
      const id = await serve(5);
      assert.deepEqual(await successor.list({ uid: pod.uid, signal }), [await observe()]);
      await successor.stopContainer(id, { graceMs: 20_000, signal });
      assert.equal((await exited(id)).exit?.code, 5);
    },
  },
  {
    name: 'says so when its daemon does not answer, and watches without throwing',
    applies: ({ unreachable }) => unreachable,
    async run({ fixture, signal }) {
      const runtime = fixture.unreachable!;
      runtime.watch?.(() => {}, signal);
      await rejectsWith('unavailable', runtime.info(signal));
      await rejectsWith('unavailable', runtime.list({ signal }));
      // Not knowing is not the same as gone.
      await rejectsWith('unavailable', runtime.removeContainer(UNKNOWN_ID, signal));
    },
  },
  {
    name: 'finds an image that is on the machine, and none that is not',
    applies: ({ runtime, image }) => runtime.images && image,
    async run({ runtime, fixture, signal }) {
      assert.ok((await runtime.images!.find(fixture.image!, signal))?.id, `${fixture.image} was not found`);
      assert.equal(await runtime.images!.find('contract.invalid/absent:1', signal), undefined);
    },
  },
];
