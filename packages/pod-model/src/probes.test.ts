import { expect, it } from 'vitest';
import { describeAction, probeSettings, resolvePort } from './probes';

it('expands a command from literal variables alone, and gives times in milliseconds', () => {
  const env = [
    { name: 'A', value: 'old' },
    { name: 'A', value: 'a' },
    { name: 'B', valueFrom: {} },
  ];
  expect(probeSettings({ exec: { command: ['$(A)', '$(B)', '$(C)'] }, initialDelaySeconds: 2 }, env)).toMatchObject({
    action: { exec: { command: ['a', '', '$(C)'] } },
    initialDelayMs: 2000,
    periodMs: 10_000,
    timeoutMs: 1000,
  });
});

it.each([
  ['http', 8080],
  ['81', 81],
  [65_535, 65_535],
  ...['htp', '1e3', 0, 65_536, 1.5].map((port) => [port, undefined]),
])('resolves the port %j to %s', (port, number) => {
  expect(resolvePort(port, [{ name: 'http', containerPort: 8080 }])).toBe(number);
});

it.each([
  [{ httpGet: { path: '/healthz' } }, 'GET /healthz'],
  [{ tcpSocket: { port: 5432 } }, 'TCP 5432'],
  [{ grpc: { port: 9, service: 'shop' } }, 'gRPC 9 shop'],
  [{ exec: { command: ['x'.repeat(99)] } }, `exec ${'x'.repeat(59)}…`],
  [{ handler: { name: 'sql' } }, 'sql'],
])('describes an action (%#)', (action, text) => expect(describeAction(action)).toBe(text));
