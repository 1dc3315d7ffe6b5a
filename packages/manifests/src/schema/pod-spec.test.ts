import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { collect } from '../collect';
import { formatDiagnostic } from '../diagnostic';
import { parseFile } from '../parse-file';
import { faults, podYaml, read } from '../read.test-kit';

const VOLUME = 'volumes: [{name: v}]';

describe("the API server's refusals", () => {
  it.each([
    ['env: [{name: A, value: 1}]', 'wrong-type', 'env[0].value'],
    ['env: {A: b}', 'wrong-type', 'env'],
    ['env: [{name: A=b}]', 'invalid-value', 'env[0].name'],
    ['env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]', 'forbidden', 'env[0].valueFrom'],
    [
      'env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.os}}}]',
      'invalid-value',
      'env[0].valueFrom.fieldRef.fieldPath',
    ],
    ['env: [{name: A, valueFrom: {secretKeyRef: {name: a}}}]', 'required', 'env[0].valueFrom.secretKeyRef.key'],
    ['envFrom: [{prefix: A}]', 'required', 'envFrom[0]'],
    ['ports: [{containerPort: 70000}]', 'invalid-value', 'ports[0].containerPort'],
    ['ports: [{containerPort: 1, name: health-and-metrics}]', 'invalid-value', 'ports[0].name'],
    ['ports: [{containerPort: 1, name: a}, {containerPort: 2, name: a}]', 'duplicate', 'ports[1].name'],
    ['ports: [{containerPort: 1, hostPort: 1}, {containerPort: 2, hostPort: 1}]', 'duplicate', 'ports[1].hostPort'],
    ['resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}', 'invalid-value', 'resources.requests.cpu'],
    ['resources: {limits: {gpu: 1}}', 'invalid-value', 'resources.limits.gpu'],
    ['resources: {requests: {a.io/gpu: 1}}', 'invalid-value', 'resources.requests["a.io/gpu"]'],
    ['resources: {limits: {cpu: 1e307}}', 'invalid-value', 'resources.limits.cpu'],
    ['resources: {limits: {cpu: -1}}', 'invalid-value', 'resources.limits.cpu'],
    ['livenessProbe: {periodSeconds: 5}', 'required', 'livenessProbe'],
    ['livenessProbe: {exec: {command: [a]}, grpc: {port: 1}}', 'forbidden', 'livenessProbe.grpc'],
    ['livenessProbe: {exec: {command: cat a}}', 'wrong-type', 'livenessProbe.exec.command'],
    ['livenessProbe: {grpc: {port: rpc}}', 'wrong-type', 'livenessProbe.grpc.port'],
    ['livenessProbe: {grpc: {port: 1}, periodSeconds: 0.5}', 'wrong-type', 'livenessProbe.periodSeconds'],
    ['startupProbe: {grpc: {port: 1}, successThreshold: 2}', 'invalid-value', 'startupProbe.successThreshold'],
    [
      'readinessProbe: {grpc: {port: 1}, terminationGracePeriodSeconds: 5}',
      'forbidden',
      'readinessProbe.terminationGracePeriodSeconds',
    ],
    ['lifecycle: {preStop: {sleep: {seconds: 31}}}', 'invalid-value', 'lifecycle.preStop.sleep.seconds'],
    ['volumeMounts: [{name: w, mountPath: /a}]', 'not-found', 'volumeMounts[0].name'],
    ['volumeMounts: [{name: v, mountPath: /a, subPath: a/../b}]', 'invalid-value', 'volumeMounts[0].subPath'],
    ['volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /a}]', 'duplicate', 'volumeMounts[1].mountPath'],
    [
      'volumeMounts: [{name: v, mountPath: /a, mountPropagation: Bidirectional}]',
      'forbidden',
      'volumeMounts[0].mountPropagation',
    ],
    [
      'securityContext: {privileged: true, allowPrivilegeEscalation: false}',
      'invalid-value',
      'securityContext.allowPrivilegeEscalation',
    ],
    [
      'securityContext: {seccompProfile: {type: Localhost}}',
      'required',
      'securityContext.seccompProfile.localhostProfile',
    ],
    ['securityContext: {procMount: ""}', 'invalid-value', 'securityContext.procMount'],
    ['restartPolicyRules: [{action: Restart, exitCodes: {operator: In}}]', 'required', 'restartPolicy'],
    ['constructor: a', 'unknown-field', 'constructor'],
  ])('of a container with %s', async (lines, code, field) => {
    expect(await faults(podYaml(lines, VOLUME))).toEqual([`${code} spec.containers[0].${field}`]);
  });

  it.each([
    ['hostNetwork: "true"', 'wrong-type', 'hostNetwork'],
    ['initContainers: [{name: app, image: a}]', 'duplicate', 'initContainers[0].name'],
    ['initContainers: [{name: a}]', 'required', 'initContainers[0].image'],
    [
      'initContainers: [{name: a, image: a, startupProbe: {grpc: {port: 1}}}]',
      'forbidden',
      'initContainers[0].startupProbe',
    ],
    ['initContainers: [{name: a, image: a, lifecycle: {}}]', 'forbidden', 'initContainers[0].lifecycle'],
    ['ephemeralContainers: [{name: a}]', 'forbidden', 'ephemeralContainers'],
    ['volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]', 'forbidden', 'volumes[0].emptyDir'],
    ['volumes: [{name: ../a}]', 'invalid-value', 'volumes[0].name'],
    [
      'volumes: [{name: a, secret: {secretName: a, items: [{key: a, path: ..data}]}}]',
      'invalid-value',
      'volumes[0].secret.items[0].path',
    ],
    ['volumes: [{name: a, nfs: {path: /a}}]', 'required', 'volumes[0].nfs.server'],
    ['hostAliases: [{ip: db}]', 'invalid-value', 'hostAliases[0].ip'],
    ['hostAliases: [{ip: "::1", hostnames: ["a\\nb"]}]', 'invalid-value', 'hostAliases[0].hostnames[0]'],
    ['dnsPolicy: None', 'required', 'dnsConfig.nameservers'],
    ['hostPID: true\nshareProcessNamespace: true', 'forbidden', 'shareProcessNamespace'],
    ['os: {name: windows}\nsecurityContext: {runAsUser: 1}', 'forbidden', 'securityContext.runAsUser'],
    ['tolerations: [{key: a, operator: Exists, value: b}]', 'forbidden', 'tolerations[0].value'],
    ['nodeSelector: {a: b c}', 'invalid-value', 'nodeSelector.a'],
    ['activeDeadlineSeconds: 0', 'invalid-value', 'activeDeadlineSeconds'],
  ])('of a pod with %s', async (lines, code, field) => {
    expect(await faults(podYaml('', lines))).toEqual([`${code} spec.${field}`]);
  });
});

it.each([
  ['env: [{name: A}, {name: A}, {name: "1.b c"}]', ''],
  ['livenessProbe: {httpGet: {port: 80, path: healthz}, periodSeconds: 0}', ''],
  ['restartPolicy: Never\nrestartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]', ''],
  ['lifecycle: {preStop: {sleep: {seconds: 30}}}', ''],
  ['', 'hostNetwork: on\nhostAliases: [{ip: 10.0.0.1, hostnames: [db]}]\nserviceAccount: ""'],
  [
    '',
    'volumes: [{name: a, persistentVolumeClaim: {claimName: a}}, {name: b, secret: {secretName: a, defaultMode: 0400}}]',
  ],
  ['', 'dnsConfig: {searches: [., _a._tcp.example.com.]}'],
  [
    '',
    'initContainers: [{name: a, image: a, restartPolicy: Always, readinessProbe: {grpc: {port: 1}}, lifecycle: {}}]',
  ],
])('accepts what the API server does: %s%s', async (container, spec) => {
  expect(await faults(podYaml(container, spec))).toEqual([]);
});

it.each([
  [
    'livenesProbe: {tcpSocket: {port: 80}}',
    '<stdin>:8:5 spec.containers[0].livenesProbe: unknown field. Did you mean livenessProbe?',
  ],
  ['livenessProbe: {httpget: {port: 80}}', 'Did you mean httpGet?'],
  ['livenessProbe: {httpGet: {port: 80, periodSeconds: 5}}', 'It belongs one level up'],
  ['runAsUser: 1', 'It belongs one level down, in securityContext.'],
  ['livenessProbe: {httpGet: {port: "80"}}', 'remove the quotes'],
  ['args: [yes]', 'YAML reads a bare yes as true: put it in quotes.'],
  ['imagePullPolicy: never', 'Did you mean Never?'],
  ['resources: {limits: {memory: 128MB}}', 'Did you mean 128Mi?'],
  ['"\\e[2J": 1', String.raw`["\u001b[2J"]`],
])('gives one error, with the likely fix, for %s', async (lines, sentence) => {
  expect((await read(podYaml(lines))).diagnostics.map(formatDiagnostic)).toEqual([expect.stringContaining(sentence)]);
});

it('gives a pod or coded errors, whatever stands in any field', () => {
  const container = `env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}]
ports: [{containerPort: 1}]
resources: {limits: {cpu: 1}, requests: {cpu: 1}}
volumeMounts: [{name: v, mountPath: /a}]
livenessProbe: {httpGet: {port: 1, httpHeaders: [{name: a}]}}
lifecycle: {preStop: {exec: {command: [a]}}}`;
  const spec = 'resources: {limits: {cpu: 1}}\nvolumes: [{name: v, projected: {sources: [{secret: {name: a}}]}}]';
  const pod = parse(podYaml(container, spec));
  const pathsIn = (value: unknown): string[][] =>
    typeof value === 'object'
      ? Object.entries(value!).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])])
      : [];
  fc.assert(
    fc.property(fc.constantFrom(...pathsIn(pod)), fc.jsonValue({ maxDepth: 2 }), (path, value) => {
      const changed = structuredClone(pod);
      path.slice(0, -1).reduce((inner, key) => inner[key], changed)[path.at(-1)!] = value;
      const { ok, pods, skipped, diagnostics } = collect([parseFile('pod.json', Buffer.from(JSON.stringify(changed)))]);
      expect(ok ? pods.length + skipped.length : diagnostics.filter(({ line }) => line).length).toBeGreaterThan(0);
    }),
    { seed: 11, numRuns: 400 },
  );
});
