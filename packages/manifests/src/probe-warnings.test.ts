import { expect, it } from 'vitest';
import { podYaml, read } from './read.test-kit';

const SIDECAR = 'initContainers: [{name: logs, image: a, restartPolicy: Always}]';
const both = (liveness: string) => `readinessProbe: {grpc: {port: 1}}\nlivenessProbe: {${liveness}}`;
const preStop = (command: string) => `lifecycle: {preStop: {exec: {command: ${command}}}}`;
const annotated = (annotations: string, container: string, spec = '') =>
  podYaml(container, spec, `web, annotations: {${annotations}}`);

it.each([
  ['liveness-same-as-readiness', podYaml(both('grpc: {port: 1}'))],
  ['liveness-same-as-readiness', podYaml(both('grpc: {port: 1}, periodSeconds: 5, failureThreshold: 4'))],
  ['timeout-exceeds-period', podYaml('startupProbe: {grpc: {port: 1}, timeoutSeconds: 11}')],
  [
    'undeclared-port-name',
    podYaml('livenessProbe: {tcpSocket: {port: db}}', '- {name: b, image: a, ports: [{name: db, containerPort: 1}]}'),
  ],
  ['prestop-outlasts-grace', podYaml(preStop('[/bin/sleep, "31"]'))],
  ['prestop-outlasts-grace', podYaml(preStop('[sh, -c, "drain && sleep 1m; stop"]'))],
  ['unprobed-sidecar', podYaml('', SIDECAR)],
])('warns of %s, with a fix (%#)', async (code, content) => {
  const { ok, diagnostics } = await read(content);
  expect([ok, diagnostics]).toMatchObject([true, [{ severity: 'warning', code, fix: expect.any(String) }]]);
});

it.each([
  ['a more patient liveness probe', podYaml(both('grpc: {port: 1}, failureThreshold: 6'))],
  ['another check for liveness', podYaml(both('grpc: {port: 1, service: live}'))],
  ['a timeout as long as the period', podYaml('startupProbe: {grpc: {port: 1}, periodSeconds: 1}')],
  ['a declared port', podYaml('livenessProbe: {httpGet: {port: web}}\nports: [{name: web, containerPort: 1}]')],
  ['a sleep that fits', podYaml(preStop('[sleep, "45"]'), 'terminationGracePeriodSeconds: 60')],
  ['an excluded sidecar', annotated('podwright/readiness-exclude: "a, logs"', '', SIDECAR)],
  ['a sidecar that does not count', annotated('podwright/readiness-sidecars: probed-only', '', SIDECAR)],
  ['the sidecar of a pod that serves nothing', podYaml('', `${SIDECAR}\nrestartPolicy: Never`)],
  [
    'a probe that is tuned',
    annotated(
      `podwright/probe-options: '{"app": {"readiness": {"periodMilliseconds": 200}}}'`,
      both('grpc: {port: 1}'),
    ),
  ],
])('has nothing to say of %s', async (_, content) => {
  expect((await read(content)).diagnostics).toEqual([]);
});
