import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { boundPod, startCluster, until } from '../cluster.test-kit';
import { createEventQueue } from './event-queue';

const event = (name, count = 1, uid = 'web') =>
  ({ metadata: { name, namespace: 'default' }, involvedObject: { uid }, count, source: { host: 'edge' } }) as never;

async function start(options?) {
  const node = await startCluster(options, ({ server }) => server.add('pods', boundPod()));
  await node.watching();
  const sent = () => node.server.requests(/events/).map(({ method }) => method);
  return { ...node, sent, record: node.cluster.eventSinks[0].publish };
}

it('creates an event, patches its repeats, and creates it again once it has expired', async () => {
  const { server, record, sent } = await start();
  for (const count of [1, 2, 3]) {
    if (count === 3) server.remove('events', 'a');
    record(event('a', count));
    await until(() => expect(server.get('events', 'a').count).toBe(count));
  }
  expect(sent()).toEqual(['POST', 'PATCH', 'PATCH', 'POST']);
});

it('sends events about the node, those from before its start too', async () => {
  const { server, cluster } = await startCluster({}, ({ cluster }) =>
    cluster.eventSinks[0].publishNodeEvent(event('early', 1, 'edge')),
  );
  cluster.eventSinks[0].publishNodeEvent(event('late', 1, 'edge'));
  await until(() => expect(server.list('events').map(({ metadata }) => metadata.name)).toEqual(['early', 'late']));
});

it('holds events through an outage, with repeats as one, and drops one that is refused', async () => {
  const { server, record, sent, advanceUntil } = await start();
  server.intercept(/events/, () => [503], 1);
  server.intercept(/events/, () => [403], 1);
  for (const each of [event('refused'), event('a'), event('a', 2), event('a', 3)]) record(each);
  await advanceUntil(() => expect(server.list('events')).toMatchObject([{ count: 3 }]));
  expect(sent()).toEqual(['POST', 'POST', 'POST']);
});

it('keeps to the node’s rate', async () => {
  const { record, sent, clock, settle } = await start({ eventBurst: 2, eventsPerSecond: 1 });
  for (const name of 'abcd') record(event(name));
  for (const count of [2, 3]) {
    await until(() => expect(sent()).toHaveLength(count));
    await settle();
    expect(sent()).toHaveLength(count);
    await clock.advance(1000);
  }
});

it('holds up no status while an event hangs', async () => {
  const { server, record, publish, sent } = await start();
  server.intercept(/events/, () => []);
  for (let i = 0; i < 200; i++) record(event(`e${i}`));
  await publish(boundPod(), { phase: 'Running' });
  expect(server.get('pods', 'web').status.phase).toBe('Running');
  expect(sent()).toEqual(['POST']);
});

function drain(queue) {
  const sent = [];
  for (let next = queue.next(); typeof next === 'object'; next = queue.next()) {
    sent.push(`${next.event.metadata.name} x${next.event.count}`);
    queue.done(next);
  }
  return sent;
}

it('slows a pod’s repeats, and still lets its new events and other pods through', async () => {
  const clock = createManualClock();
  const queue = createEventQueue(clock);
  const sent = Array.from({ length: 100 }, (_, i) => (queue.add(event('sick', i + 1)), drain(queue))).flat();
  expect(sent).toHaveLength(25);
  queue.add(event('other', 2, 'db'));
  queue.add(event('killed'));
  expect(drain(queue)).toEqual(['other x2', 'killed x1']);
  await clock.advance(queue.next() as number);
  expect(drain(queue)).toEqual(['sick x100']);
});

it('queues within a bound, for each pod and in all', () => {
  const taken = (uidOf) => {
    const queue = createEventQueue(createManualClock());
    return Array.from({ length: 3000 }, (_, i) => queue.add(event(`e${i}`, 1, uidOf(i)))).filter(Boolean).length;
  };
  expect([taken(() => 'web'), taken(String)]).toEqual([100, 2000]);
});
