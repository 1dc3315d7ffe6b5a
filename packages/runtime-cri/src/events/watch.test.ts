import { status } from '@grpc/grpc-js';
import { expect, it } from 'vitest';
import { POD_LABELS, soon, startFake } from '../fake-daemon.test-kit';

const BOTH = ['GetContainerEvents', 'Subscribe'];

async function watching(options) {
  const fake = await startFake(options);
  const hints = [];
  fake.runtime.watch((uid) => hints.push(uid), fake.signal);
  await soon(() => hints.length > 0 && (fake.subscribers.length > 0 || !options.streams));
  return { ...fake, hints };
}

it.each([
  ['containerd', 'v2.1.0', BOTH, 'GetContainerEvents'],
  ['containerd', 'v2.1.0', ['Subscribe'], 'Subscribe'],
  ['containerd', 'v1.7.27', BOTH, 'Subscribe'],
  ['cri-o', '1.33.0', BOTH, 'GetContainerEvents'],
])('on %s %s with %j it follows %s', async (name, version, streams, chosen) => {
  const { subscribers } = await watching({ name, version, streams });
  expect(subscribers.map(({ method }) => method)).toEqual([chosen]);
});

it("passes on CRI's events of exits in its own pods", async () => {
  const { subscribers, hints } = await watching({ name: 'cri-o', streams: BOTH });
  const send = (containerEventType, labels) =>
    subscribers[0].call.write({ containerEventType, podSandboxStatus: { labels } });
  send('CONTAINER_STARTED_EVENT', POD_LABELS);
  send('CONTAINER_STOPPED_EVENT', { ...POD_LABELS, 'io.podwright.run': 'other' });
  send('CONTAINER_STOPPED_EVENT', { ...POD_LABELS, 'io.kubernetes.pod.uid': 'u2' });
  await soon(() => hints.includes('u2'));
  expect(hints).toEqual([undefined, 'u2']);
});

it("holds containerd's event back until CRI's status has caught up", async () => {
  const fake = await watching({ streams: ['Subscribe'] });
  fake.subscribers[0].call.write({ event: { value: { containerId: 'c1' } } });
  await soon(() => fake.clock.pendingTimers());
  expect(fake.hints).toEqual([undefined]);
  fake.exit({ exitCode: 3 });
  await fake.clock.advance(2);
  await soon(() => fake.hints.includes('u1'));
  expect((await fake.instance()).exit.code).toBe(3);
  expect(fake.requestsOf('ContainerStatus')).toHaveLength(2);
});

it('lists each second where there are no events', async () => {
  const fake = await watching({ name: 'other' });
  await soon(() => fake.hints.includes('u1') && fake.hints.filter((uid) => !uid).length === 2);
  fake.hints.length = 0;
  fake.exit({ exitCode: 3 });
  await fake.clock.advance(1000);
  await soon(() => fake.hints.length);
  expect(fake.hints).toEqual(['u1']);
});

it('subscribes again after a lost stream, and says that anything may have changed', async () => {
  const fake = await watching({ streams: ['Subscribe'] });
  fake.subscribers[0].call.emit('error', { code: status.UNAVAILABLE });
  await soon(() => fake.clock.pendingTimers());
  await fake.clock.advance(50);
  await soon(() => fake.subscribers.length === 2 && fake.hints.length === 2);
  expect(fake.hints).toEqual([undefined, undefined]);
});
