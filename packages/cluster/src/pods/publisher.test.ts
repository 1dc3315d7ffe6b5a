import { describe, expect, it } from 'vitest';
import { boundPod, startCluster, until } from '../cluster.test-kit';

const ready = (status) => ({ phase: 'Running', conditions: [{ type: 'Ready', status }] });

describe('statuses', () => {
  const web = boundPod();
  async function start() {
    const node = await startCluster({}, ({ server }) => server.add('pods', web));
    await node.watching();
    const sent = () => node.server.requests(/pods\/web/).map(({ method }) => method);
    return { ...node, sent, stored: () => node.server.get('pods', 'web') };
  }

  it('sends each change as one guarded patch, with no read', async () => {
    const { server, publish, sent, settle } = await start();
    await publish(web, ready('False'));
    await publish(web, ready('False'));
    await publish(web, ready('True'));
    await settle();
    expect(sent()).toEqual(['PATCH', 'PATCH']);
    const { body, headers } = server.requests(/web\/status/)[1];
    expect(headers['content-type']).toBe('application/strategic-merge-patch+json');
    expect(body).toEqual({
      metadata: { uid: web.metadata.uid, resourceVersion: expect.any(String) },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
  });

  it('puts an overwritten status right, keeps others’ conditions, and does not race the other writer', async () => {
    const { server, publish, stored, settle, clock } = await start();
    const gate = { type: 'example.com/gate', status: 'True' };
    const overwrite = () =>
      server.patch('pods', 'web', { status: { message: 'x', conditions: [gate, { type: 'Ready', status: 'False' }] } });
    const right = { phase: 'Running', conditions: [gate, { type: 'Ready', status: 'True' }] };
    await publish(web, ready('True'));
    overwrite();
    await until(() => expect(stored().status).toEqual(right));
    overwrite();
    await settle();
    expect(stored().status.message).toBe('x');
    await clock.advance(1000);
    await until(() => expect(stored().status).toEqual(right));
  });

  it('reads the pod when the watch is behind', async () => {
    const { server, publish, stored, sent } = await start();
    server.muted = true;
    server.patch('pods', 'web', { status: { message: 'x' } });
    await publish(web, ready('True'));
    expect(stored().status).toEqual(ready('True'));
    expect(sent()).toEqual(['PATCH', 'GET', 'PATCH']);
  });

  it('gets through to a pod that others change without pause', async () => {
    const { server, publish, stored } = await start();
    server.intercept(/PATCH.*web/, () => void server.patch('pods', 'web', {}));
    await publish(web, ready('True'));
    expect(stored().status).toEqual(ready('True'));
  });

  it('never lets a patch that it gave up on land over a newer one', async () => {
    const { server, publish, stored, clock, advanceUntil, settle } = await start();
    let land;
    server.intercept(/PATCH.*web/, () => new Promise((resolve) => (land = resolve)), 1);
    void publish(web, ready('False'));
    await until(() => expect(land).toBeDefined());
    void publish(web, ready('True'));
    await clock.advance(10_000);
    await advanceUntil(() => expect(stored().status).toEqual(ready('True')));
    const before = stored();
    land();
    await settle();
    expect(stored()).toBe(before);
  });

  it('sends only the newest status after an outage', async () => {
    const { server, publish, stored, sent, advanceUntil } = await start();
    server.intercept(/web/, () => [500], 1);
    for (const message of ['a', 'b', 'c']) await publish(web, { message });
    await advanceUntil(() => expect(stored().status).toEqual({ message: 'c' }));
    expect(sent()).toEqual(['PATCH', 'PATCH']);
  });

  it('holds back intermediate statuses in a burst, and never a change of readiness, a crash or an end', async () => {
    const pods = Array.from({ length: 57 }, (_, n) => boundPod({ name: `p${n}`, uid: `p${n}` }));
    const { server, publish, watching, advanceUntil } = await startCluster({}, ({ server }) =>
      pods.forEach((pod) => server.add('pods', pod)),
    );
    await watching();
    const statusOf = ({ metadata }) => server.get('pods', metadata.name).status;
    for (const pod of pods) await publish(pod, { message: 'first' });
    const held = pods.filter((pod) => statusOf(pod)?.message !== 'first');
    expect(held).toEqual(pods.slice(50));

    const crashed = { containerStatuses: [{ name: 'app', state: { terminated: { exitCode: 1 } } }] };
    const gated = { conditions: [{ type: 'ContainersReady', status: 'True' }] };
    for (const [index, status] of [ready('True'), gated, crashed, { phase: 'Failed' }].entries()) {
      await publish(held[index], status);
      expect(statusOf(held[index])).toMatchObject(status);
    }
    await publish(held[0], ready('False'));
    expect(statusOf(held[0])).toMatchObject(ready('False'));

    await publish(held[6], { message: 'second' });
    await advanceUntil(() =>
      expect(held.slice(4).map((pod) => statusOf(pod)?.message)).toEqual(['first', 'first', 'second']),
    );
    expect(server.requests(/p56\/status/)).toHaveLength(1);
  });

  it('leaves alone a new pod of the same name', async () => {
    const { server, publish, stored } = await start();
    server.muted = true;
    server.remove('pods', 'web');
    const successor = server.add('pods', boundPod({ uid: 'next' }));
    await publish(web, { phase: 'Failed' }, { stage: 'finished' });
    expect(stored()).toBe(successor);
  });

  it('deletes a pod only when it is finished and its final status is stored', async () => {
    const { server, publish, stored, sent, advanceUntil } = await start();
    server.patch('pods', 'web', { metadata: { deletionTimestamp: 'now', deletionGracePeriodSeconds: 30 } });
    await until(() => expect(stored().metadata.deletionTimestamp).toBe('now'));
    await publish(web, ready('False'), { stage: 'terminating' });
    server.intercept(/PATCH.*web/, () => [500], 1);
    await publish(web, { phase: 'Succeeded' }, { stage: 'finished' });
    expect(sent()).not.toContain('DELETE');
    await advanceUntil(() => expect(stored()).toBeUndefined());
    expect(sent().slice(-3)).toEqual(['PATCH', 'PATCH', 'DELETE']);
    expect(server.requests(/DELETE/)[0].body).toEqual({
      gracePeriodSeconds: 0,
      preconditions: { uid: web.metadata.uid },
    });
  });

  it('completes a deletion that the API server left half done', async () => {
    const { server, publish, stored } = await start();
    await publish(web, { phase: 'Succeeded' }, { stage: 'finished' });
    server.patch('pods', 'web', { metadata: { deletionTimestamp: 'now', deletionGracePeriodSeconds: 0 } });
    await until(() => expect(stored()).toBeUndefined());
  });

  it('keeps a finished pod that nobody has deleted, and one that only a finalizer holds', async () => {
    const { server, publish, sent, settle } = await start();
    await publish(web, { phase: 'Succeeded' }, { stage: 'finished' });
    server.patch('pods', 'web', {
      metadata: { deletionTimestamp: 'now', deletionGracePeriodSeconds: 0, finalizers: ['job'] },
    });
    await settle();
    expect(sent()).toEqual(['PATCH']);
  });
});

describe('mirror pods', () => {
  const local = (uid) => boundPod({ uid, annotations: { 'kubernetes.io/config.hash': uid } });
  const file = { source: 'file' };
  const shown = (server) => server.get('pods', 'web')?.metadata.annotations['kubernetes.io/config.mirror'];

  it('makes one that the Node owns, again if it is deleted, and deletes it with its pod', async () => {
    const { server, publish, forget } = await startCluster();
    await publish(local('one'), ready('True'), file);
    await until(() => expect(server.get('pods', 'web')?.status).toEqual(ready('True')));
    const first = server.get('pods', 'web');
    expect(first.metadata).toMatchObject({
      annotations: { 'kubernetes.io/config.mirror': 'one', 'kubernetes.io/config.source': 'file' },
      ownerReferences: [
        { kind: 'Node', name: 'edge', uid: server.get('nodes', 'edge').metadata.uid, controller: true },
      ],
    });
    server.patch('pods', 'web', { metadata: { deletionTimestamp: 'now', deletionGracePeriodSeconds: 30 } });
    await until(() => {
      expect(server.get('pods', 'web').metadata.uid).not.toBe(first.metadata.uid);
      expect(server.get('pods', 'web').status).toEqual(ready('True'));
    });
    forget(local('one'));
    await until(() => expect(server.get('pods', 'web')).toBeUndefined());
  });

  it('shows a replaced pod until it has stopped, and then its successor', async () => {
    const { server, publish } = await startCluster();
    await publish(local('one'), ready('True'), file);
    await until(() => expect(shown(server)).toBe('one'));
    await publish(local('one'), ready('False'), { ...file, stage: 'terminating' });
    await publish(local('two'), { phase: 'Pending' }, file);
    expect(shown(server)).toBe('one');
    await publish(local('one'), { phase: 'Succeeded' }, { ...file, stage: 'finished' });
    expect(shown(server)).toBe('two');
    expect(server.get('pods', 'web').status).toEqual({ phase: 'Pending' });
  });

  it('follows a pod of another source that changes under one UID', async () => {
    const { server, publish } = await startCluster();
    for (const tier of ['old', 'new']) {
      await publish(boundPod({ labels: { tier } }), ready('True'), { source: 'mine' });
      await until(() => expect(server.get('pods', 'web').metadata.labels).toEqual({ tier }));
    }
  });

  it('replaces one that has ended while its pod runs', async () => {
    const { server, publish } = await startCluster();
    await publish(local('one'), ready('True'), file);
    await until(() => expect(server.get('pods', 'web')?.status).toEqual(ready('True')));
    server.patch('pods', 'web', { status: { phase: 'Failed' } });
    await until(() => expect(server.get('pods', 'web')?.status).toEqual(ready('True')));
  });

  it('deletes an orphan, but only once every source has reported', async () => {
    const { server, host, watching, settle, advanceUntil } = await startCluster({}, ({ server, host }) => {
      host.sourcesReported = false;
      server.add('pods', boundPod({ annotations: { 'kubernetes.io/config.mirror': 'lost' } }));
    });
    await watching();
    await settle();
    expect(shown(server)).toBe('lost');
    host.sourcesReported = true;
    await advanceUntil(() => expect(shown(server)).toBeUndefined());
  });

  it('never touches a cluster’s pod that has a static pod’s name', async () => {
    const { server, publish, watching } = await startCluster({}, ({ server }) => server.add('pods', boundPod()));
    await watching();
    await publish(local('one'), ready('True'), file);
    expect(server.requests(/namespaces\/default\/pods/)).toEqual([]);
  });
});
