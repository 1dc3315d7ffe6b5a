import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import protobuf from 'protobufjs';
import { expect, it } from 'vitest';
import { generate } from '../../scripts/generate';
import { CALLS, ENUMS, MESSAGES } from '../generated/schema';
import { decode, encode } from './codec';

const reference = protobuf.loadSync(
  ['cri', 'containerd-events'].map((name) => join(import.meta.dirname, `../../proto/${name}.proto`)),
);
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
  if (ENUMS[type]) return fc.constantFrom(...ENUMS[type]);
  const fields = Object.values(MESSAGES[type]).map(([name, of, repeated]) => [
    name,
    repeated ? fc.array(arbitrary(of), { minLength: 1, maxLength: 2 }) : arbitrary(of),
  ]);
  return fc.record(Object.fromEntries(fields), { noNullPrototype: true });
}

it('has generated files that are up to date', () => {
  for (const [path, contents] of Object.entries(generate())) expect(readFileSync(path, 'utf8')).toBe(contents);
});

it.each(Object.entries(CALLS))('agrees with protobuf.js on %s', (_, [, requestName, responseName]) => {
  const [Request, Response] = [reference.lookupType(requestName), reference.lookupType(responseName)];
  const property = fc.property(arbitrary(requestName), arbitrary(responseName), (request, response) => {
    const read = Request.decode(encode(requestName, request));
    expect(Request.toObject(read, { longs: Number, enums: String, defaults: true })).toEqual(request);
    expect(decode(responseName, Buffer.from(Response.encode(Response.fromObject(response)).finish()))).toEqual(
      response,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

it('skips fields and names values that a newer runtime added', () => {
  const bytes = Buffer.from([0x9a, 0x06, 1, 0xff, 0x30, 9, 0x0a, 1, 0x61]);
  expect(decode('Container', bytes)).toEqual({ id: 'a', podSandboxId: '', state: 'UNRECOGNIZED', labels: {} });
});

it('gives a value or a coded error for a damaged reply', () => {
  const type = 'ContainerStatusResponse';
  const property = fc.property(arbitrary(type), fc.nat(), fc.uint8Array(), (message, at, noise) => {
    const bytes = encode(type, message);
    bytes.set(noise.subarray(0, bytes.length - (at % bytes.length)), at % bytes.length);
    let outcome;
    try {
      outcome = 'status' in decode(type, bytes);
    } catch (error) {
      outcome = error.code;
    }
    expect([true, 'corrupt-data']).toContain(outcome);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
