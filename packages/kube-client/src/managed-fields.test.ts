import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseSkippingManagedFields } from './managed-fields';

it('skips the leaves of managedFields, and changes no key or value that looks like one', () => {
  const text = fc.string({ unit: fc.constantFrom('"f:a":{},', 'f:', '"', '\\', ',', '{', '{}', ':', 'a') });
  const fieldsV1 = { 'f:data': { 'f:a': {}, 'f:b': {}, 'f:c': {} } };
  const check = (data) => {
    const parsed = parseSkippingManagedFields(JSON.stringify({ metadata: { managedFields: [{ fieldsV1 }] }, data }));
    expect(parsed).toEqual({ metadata: { managedFields: [{ fieldsV1: { 'f:data': { 'f:c': {} } } }] }, data });
  };
  fc.assert(fc.property(fc.dictionary(text, text), check), { seed: 1, numRuns: 500 });
});
