import { expect, it } from 'vitest';
import { keepList } from './keep-list';

const DIGEST = `sha256:${'a'.repeat(64)}`;

it.each([
  ['nginx', 'docker.io/library/nginx:1.27', true],
  ['docker.io/library/nginx:1.27', 'nginx:1.27', true],
  ['docker.io/bitnami/*', 'bitnami/redis:7', true],
  ['nginx:1.27', 'nginx:1.2', false],
  ['nginx', 'nginx-exporter:1', false],
  ['nginx', 'example.com/nginx:1', false],
  ['registry.k8s.io/*', 'registry.k8s.io/coredns/coredns:v1', true],
  ['localhost:5000/app', 'localhost:5000/app:2', true],
  [`app:1@${DIGEST}`, `docker.io/library/app@${DIGEST}`, true],
])('%s against %s: %s', (entry, name, isKept) => {
  expect(keepList([entry])({ id: '1', names: [name] })).toBe(isKept);
});

it.each(['*/nginx', 'Nginx', 'a b', ''])('refuses %j', (entry) => {
  expect(() => keepList([entry])).toThrow(/imageGCKeep/);
});
