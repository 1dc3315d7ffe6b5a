import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseImageName } from './image';

const DIGEST = `sha256:${'a'.repeat(64)}`;

it.each([
  ['nginx', { repository: 'nginx' }],
  ['library/nginx:1.27', { repository: 'library/nginx', tag: '1.27' }],
  ['localhost:5000', { repository: 'localhost', tag: '5000' }],
  ['localhost/a__b--c', { registry: 'localhost', repository: 'a__b--c' }],
  [`[::1]:5000/a:v1@${DIGEST}`, { registry: '[::1]:5000', repository: 'a', tag: 'v1', digest: DIGEST }],
])('splits %s', (image, parts) => expect(parseImageName(image)).toEqual(parts));

it.each(['', 'Nginx', 'a b', 'a//b', '/a', 'a:', 'a:-1', 'a_', 'a@sha256:abc', 'https://a.example/b', 'a'.repeat(256)])(
  'refuses what is not a name (%#)',
  (image) => expect(parseImageName(image)).toBeUndefined(),
);

const join = ({ registry, repository, tag, digest }) =>
  `${registry ? `${registry}/` : ''}${repository}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;

it('finds the parts that a name was made of', () => {
  const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
  const names = fc.record({
    registry: optional(fc.stringMatching(/^[a-z]{1,8}(\.example|:\d{1,5})$/)),
    repository: fc.stringMatching(/^[a-z0-9]{1,8}(\/[a-z0-9]{1,4}([._-][a-z0-9]{1,4})?){0,3}$/),
    tag: optional(fc.stringMatching(/^\w[\w.-]{0,20}$/)),
    digest: optional(fc.constant(DIGEST)),
  });
  fc.assert(
    fc.property(names, (parts) => void expect(parseImageName(join(parts))).toEqual(parts)),
    { seed: 1 },
  );
});

it('loses nothing of any text that it accepts', () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(...'aab1A/:.-_@\n') }), (text) => {
    const parts = parseImageName(text);
    return !parts || join(parts) === text;
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
