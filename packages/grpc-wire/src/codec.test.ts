import { join } from 'node:path';
import fc from 'fast-check';
import protobuf from 'protobufjs';
import { expect, it } from 'vitest';
import { createCodec } from './codec';
import { schema } from './fixtures/src/generated/shop';

const Order = protobuf
  .loadSync(join(import.meta.dirname, 'fixtures/proto/shop.proto'))
  .resolveAll()
  .lookupType('Order');
const { encode, decode } = createCodec(schema);
const text = fc.string({ unit: 'grapheme', maxLength: 6 });
const SCALARS = {
  string: text,
  bytes: fc.uint8Array().map(Buffer.from),
  bool: fc.boolean(),
  int32: fc.integer(),
  uint32: fc.nat(2 ** 32 - 1),
  int64: fc.maxSafeInteger(),
  uint64: fc.maxSafeNat(),
  map: fc.dictionary(text, text, { maxKeys: 3, noNullPrototype: true }),
};

function arbitrary(type) {
  if (SCALARS[type]) return SCALARS[type];
  if (schema.enums[type]) return fc.constantFrom(...Object.keys(schema.enums[type]));
  const fields = Object.values(schema.messages[type]).map(([name, of, label]) => [
    name,
    label === 'repeated' ? fc.array(arbitrary(of), { maxLength: 3 }) : arbitrary(of),
  ]);
  return fc.record(Object.fromEntries(fields), { noNullPrototype: true });
}

it('writes what protobuf.js reads, and reads what it writes', () => {
  const property = fc.property(arbitrary('Order'), (order) => {
    const read = Order.decode(encode('Order', order));
    expect(Order.toObject(read, { longs: Number, enums: String, defaults: true })).toEqual(order);
    expect(decode('Order', Buffer.from(Order.encode(Order.fromObject(order)).finish()))).toEqual(order);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

it('gives absent fields their zero values, except messages and optional fields', () => {
  const zeros = { id: '', receipt: Buffer.alloc(0), paid: false, change: 0, count: 0, total: 0 };
  expect(decode('Order', Buffer.alloc(0))).toEqual({ ...zeros, codes: [], lines: [], labels: {} });
});

it('skips fields and names enum values that a newer peer added', () => {
  const bytes = Buffer.from([0x9a, 0x06, 1, 0xff, 0x08, 9, 0x12, 1, 0x61]);
  expect(decode('Order_Line', bytes)).toEqual({ kind: 'UNRECOGNIZED', name: 'a' });
});

it('gives a value or a coded error for a damaged message', () => {
  const property = fc.property(arbitrary('Order'), fc.nat(), fc.uint8Array(), (message, at, noise) => {
    const bytes = encode('Order', message);
    bytes.set(noise.subarray(0, bytes.length - (at % bytes.length)), at % bytes.length);
    let outcome;
    try {
      outcome = 'id' in decode('Order', bytes);
    } catch (error) {
      outcome = error.code;
    }
    expect([true, 'corrupt-data']).toContain(outcome);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
