import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseQuantity } from './quantity';

const SEEDED = { seed: 1 };
const FACTORS = { '': 1, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, e3: 1e3, E3: 1e3 };

it.each([
  ['1.5Gi', 1_610_612_736],
  ['1E', 1e18],
  ['1Ei', 2 ** 60],
  ['.5', 0.5],
  ['+5.', 5],
  ['-100m', -0.1],
  ['1500u', 0.0015],
  [1e-7, 1e-7],
])('reads %s', (quantity, value) => expect(parseQuantity(quantity)).toBe(value));

it.each(['', 'Mi', '1K', '1mi', '1 Mi', '1MB', '1e', '1e3Mi', '0x10', '1e999', NaN])('refuses %j', (quantity) => {
  expect(() => parseQuantity(quantity)).toThrow(expect.objectContaining({ code: 'invalid-argument' }));
});

it('scales a whole number by its suffix', () => {
  const property = fc.property(fc.nat(1e6), fc.constantFrom(...Object.keys(FACTORS)), (number, suffix) => {
    expect(parseQuantity(`${number}${suffix}`)).toBe(number * FACTORS[suffix]);
  });
  fc.assert(property, SEEDED);
});

it('gives exact millicores, however they are written', () => {
  const property = fc.property(fc.nat(1e6), (milli) => {
    const forms = [`${milli}m`, (milli / 1000).toFixed(3), milli / 1000];
    expect(forms.map((form) => parseQuantity(form, -3))).toEqual([milli, milli, milli]);
  });
  fc.assert(property, SEEDED);
});

it('gives a finite number or a coded error for any text', () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(...'0129.+-eEKMim ') }), (text) => {
    try {
      return Number.isFinite(parseQuantity(text));
    } catch (error) {
      return error.code === 'invalid-argument';
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});
