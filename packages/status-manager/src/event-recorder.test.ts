import { createManualClock, pod, sidecar } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createEventRecorder } from './event-recorder';

const web = pod({ initContainers: [sidecar('proxy')] });

function recorderOf(...others) {
  const clock = createManualClock();
  const events = [];
  const sinks = [...others, { publish: (event) => events.push(event) }];
  const recorder = createEventRecorder({ clock, nodeName: 'node-1', sinks });
  function record(fields, subject = web) {
    recorder.record(subject, { type: 'Warning', reason: 'Unhealthy', message: 'sick', ...fields });
    return events.at(-1);
  }
  return { clock, recorder, record };
}

it.each([
  ['app', 'spec.containers{app}'],
  ['proxy', 'spec.initContainers{proxy}'],
  [undefined, undefined],
])('points at the container %s', (container, fieldPath) => {
  const { involvedObject, source } = recorderOf().record({ container });
  expect(involvedObject).toEqual({ apiVersion: 'v1', kind: 'Pod', ...web.metadata, fieldPath });
  expect(source).toEqual({ component: 'kubelet', host: 'node-1' });
});

it('counts a repeat under the name of the first', async () => {
  const { clock, record } = recorderOf();
  const { metadata, firstTimestamp } = record();
  await clock.advance(5000);
  expect(record()).toMatchObject({ metadata, count: 2, firstTimestamp, lastTimestamp: '2030-01-01T00:00:05Z' });
});

it('keeps other events apart, under names that sort in order even if the clock goes back', () => {
  const { clock, record } = recorderOf();
  const events = [{}, { message: 'other' }, { container: 'app' }, { reason: 'Other' }].map((fields) => {
    clock.jump(-1000);
    return record(fields);
  });
  const names = events.map(({ metadata }) => metadata.name);
  expect(names).toEqual([...new Set(names)].sort());
});

it('combines the messages of one reason past the tenth', () => {
  const { record } = recorderOf();
  const events = Array.from({ length: 30 }, (_, index) => record({ message: `${index}` }));
  expect(new Set(events.map(({ metadata }) => metadata.name)).size).toBe(11);
  expect(events.at(-1)).toMatchObject({ count: 20, message: '(combined from similar events): 29' });
});

it('starts afresh after ten quiet minutes, or once the pod is forgotten', async () => {
  const { clock, recorder, record } = recorderOf();
  record();
  await clock.advance(600_000);
  expect(record().count).toBe(1);
  recorder.forget(web.metadata.uid);
  expect(record().count).toBe(1);
});

it('keeps names and messages within what the API server takes', () => {
  const name = `${'a'.repeat(235)}.${'b'.repeat(17)}`;
  const { metadata, message } = recorderOf().record({ message: 'x'.repeat(5000) }, pod({}, { name }));
  expect(metadata.name).toMatch(/^a{235}\.[0-9a-f]{16}$/);
  expect(message).toHaveLength(1024);
});

it.each([() => JSON.parse('{'), async () => JSON.parse('{')])('passes over a sink that fails', (publish) => {
  expect(recorderOf({ publish }).record().count).toBe(1);
});

it('gives events about the node to the sinks that take them, and counts their repeats', () => {
  const events = [];
  const { recorder } = recorderOf({ publish() {}, publishNodeEvent: (event) => events.push(event) });
  for (let times = 0; times < 2; times++)
    recorder.recordNode({ type: 'Warning', reason: 'Rebooted', message: 'again' });
  expect(events[1]).toMatchObject({
    metadata: { name: events[0].metadata.name, namespace: 'default' },
    involvedObject: { kind: 'Node', name: 'node-1', uid: 'node-1' },
    count: 2,
  });
});
