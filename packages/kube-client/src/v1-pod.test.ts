import * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import { expect, it } from 'vitest';
import { fromV1Pod, toV1Pod } from './v1-pod';

const TIME = '2030-01-31T12:00:00Z';

/** A value of one of client-node's types, with every field set. All its text looks like a time. */
function sampleOf(type, timeOf) {
  const [, item] = /^Array<(.+)>$/.exec(type) ?? [];
  if (item) return [sampleOf(item, timeOf)];
  if (type.startsWith('{')) return { startTime: TIME, 'metadata.creationTimestamp': TIME };
  if (!models[type]) return { Date: timeOf(TIME), number: 1, IntOrString: 1, boolean: true }[type] ?? TIME;
  const attributes = models[type].getAttributeTypeMap();
  return Object.fromEntries(attributes.map(({ name, type }) => [name, sampleOf(type, timeOf)]));
}

it('converts every field of a V1Pod, both ways', () => {
  const [typed, wire] = [sampleOf('V1Pod', (text) => new Date(text)), sampleOf('V1Pod', String)];
  expect(fromV1Pod(typed)).toStrictEqual(wire);
  expect(toV1Pod(wire)).toStrictEqual(typed);
});

it('drops what is null or undefined, and leaves a missing name and spec empty', () => {
  const pod = Object.assign(new models.V1Pod(), { kind: undefined, metadata: { creationTimestamp: null } });
  expect(fromV1Pod(pod)).toStrictEqual({ metadata: { name: '' }, spec: { containers: [] } });
});

it('gives quantities as text, and keeps a field that client-node does not know', () => {
  const podWith = (cpu) => ({
    metadata: { name: 'web' },
    spec: { containers: [{ name: 'app', resources: { limits: { cpu } } }], overhead: { cpu }, newer: 1 },
  });
  expect(toV1Pod(podWith(0.5))).toStrictEqual(podWith('0.5'));
});
