import fc from 'fast-check';
import { expect, it } from 'vitest';
import { expandVariables } from './expand';

const variables = new Map(Object.entries({ A: 'a', B: '$(A)', EMPTY: '' }));
const expand = (text) => expandVariables(text, (name) => variables.get(name));
const anyText = fc.string({ unit: fc.constantFrom('$', '(', ')', 'A', 'x', '$(A)') });
const SEEDED = { seed: 1, numRuns: 500 };

it.each([
  ['$(A)-$(A)$(EMPTY)', 'a-a'],
  ['$(B)', '$(A)'],
  ['$$(A)', '$(A)'],
  ['$$$(A)', '$a'],
  ['$(C) $() $A ${A} $', '$(C) $() $A ${A} $'],
  ['$(A $$', '$(A $'],
  ['$(x$(A))', '$(x$(A))'],
])('expands %s to %s', (text, expanded) => expect(expand(text)).toBe(expanded));

it('gives back any text whose dollars were doubled', () => {
  fc.assert(
    fc.property(anyText, (text) => expand(text.split('$').join('$$')) === text),
    SEEDED,
  );
});

it('agrees with a plain reading of the rule', () => {
  const plainly = (text) =>
    text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name) => (whole === '$$' ? '$' : (variables.get(name) ?? whole)));
  fc.assert(
    fc.property(anyText, (text) => expand(text) === plainly(text)),
    SEEDED,
  );
});
