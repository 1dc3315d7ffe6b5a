import { expect, it } from 'vitest';
import { credentialsFor } from './registry-match';

it.each([
  ['https://index.docker.io/v1/', 'busybox', true],
  ['docker.io/library', 'busybox', true],
  ['docker.io', 'r.example/busybox', false],
  ['r.example', 'r.example/a/b:1', true],
  ['r.example', 'r.example:5000/a', false],
  ['r.example', 'r.example.evil.test/a', false],
  ['http://r.example:5000', 'r.example:5000/a', true],
  ['*.example', 'r.example/a', true],
  ['*.example', 'a.r.example/a', false],
  ['r*r.example', 'r.example/a', false],
  ['r.example/team', 'r.example/team/a', true],
  ['r.example/team', 'r.example/teammate/a', false],
])('an entry for %s covers %s: %s', (server, image, covers) => {
  expect(credentialsFor(image, [{ server }])).toHaveLength(covers ? 1 : 0);
});
