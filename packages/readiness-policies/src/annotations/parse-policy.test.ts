import { probeSettings } from '@podwright/pod-model';
import { container, pod, sidecar } from '@podwright/testing';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readinessPolicies } from '../plugin';
import { ANNOTATIONS } from '../policy';

const app = container('app', { readinessProbe: { httpGet: { port: 80 } }, livenessProbe: { grpc: { port: 81 } } });
const SPEC = {
  initContainers: [container('migrate'), sidecar('proxy', { ports: [{ name: 'admin', containerPort: 9901 }] })],
  containers: [app, container('b-2')],
};
const annotated = (short: Record<string, string>) =>
  pod(SPEC, {
    annotations: Object.fromEntries(Object.entries(short).map(([key, value]) => [`podwright/${key}`, value])),
  });
const plugin = readinessPolicies();
const TCP = 'tcpSocket: {port: 80}';

it.each([
  ['readiness-exlude', 'app', 'Did you mean podwright/readiness-exclude?'],
  ['readiness-exclude', 'app, porxy', 'named "porxy". Did you mean proxy?'],
  ['readiness-exclude', 'migrate', 'no container or sidecar named "migrate"'],
  ['readiness-sidecars', 'none', 'must be all or probed-only, not "none"'],
  ['terminating-readiness', '', 'must be probe or not-ready'],
  ['readiness-expression', 'ready.app &&', 'is not valid CEL'],
  ['readiness-expression', 'ready.b-2', 'as ready["a-b"]'],
  ['readiness-expression', 'app', 'Unknown variable'],
  ['readiness-expression', 'size(ready)', 'must give a bool'],
  ['readiness-expression', 'ready.app || ready["db"]', 'named "db"'],
  ['readiness-expression', `true${' '.repeat(5000)}&& true`, '4096 characters'],
  ['readiness-expression', `${'('.repeat(1000)}true${')'.repeat(1000)}`, 'is not valid CEL'],
  ['readiness-expression', `${'ready.all(n, '.repeat(10)}true${')'.repeat(10)}`, '20000 steps'],
  ['readiness-expression', '[[1, 2]].all(l, l.all(x, true))', 'may loop only over'],
  ['readiness-expression', '[[1, 2]].all(ready, ready.all(x, true))', 'loop variable'],
  ['readiness-expression', '"aaaa".matches("(a+)+b")', 'may not call matches'],
  ['readiness-expression', '["a"].map(s, s + s).size() > 0', 'may not call map'],
  ['pod-readiness-probe', '{"httpGet": ', 'neither JSON nor YAML'],
  ['pod-readiness-probe', 'exec: {command: [a]}', 'exec has no container to run in'],
  ['pod-readiness-probe', 'periodSeconds: 1', 'exactly one of'],
  ['pod-readiness-probe', 'httpGet: {path: /}', 'httpGet.port is required'],
  ['pod-readiness-probe', 'httpGet: {port: amdin}', 'Did you mean admin?'],
  ['pod-readiness-probe', 'httpGet: {port: 1, httpHeaders: [{name: a, value: "b\\nc: d"}]}', 'one line of text'],
  ['pod-readiness-probe', `${TCP}\nperiodSecond: 1`, 'Did you mean periodSeconds?'],
  ['pod-readiness-probe', `${TCP}\nterminationGracePeriodSeconds: 1`, 'must not be set'],
  ['pod-liveness-probe', `${TCP}\nsuccessThreshold: 2`, 'must be 1'],
  ['pod-startup-probe', '&a {httpGet: *a}', 'neither JSON nor YAML'],
  ['probe-options', '[]', 'must be a map'],
  ['probe-options', '{"db": {}}', 'named "db"'],
  ['probe-options', '{"app": {"ready": {}}}', 'unknown field "ready"'],
  ['probe-options', '{"app": {"startup": {}}}', 'Give app a startupProbe'],
  ['probe-options', '{"app": {"readiness": {"periodMilliseconds": 0}}}', 'app.readiness.periodMilliseconds must be'],
  ['probe-options', '{"app": {"readiness": {"mode": "TLS"}}}', 'only for a gRPC probe'],
  ['probe-options', '{"app": {"liveness": {"protocol": "HTTP2"}}}', 'only for an httpGet probe'],
  ['probe-options', '{"app": {"readiness": {"speaks": "redis"}}}', 'only for a tcpSocket probe'],
  ['probe-options', '{"app": {"liveness": {"expect": {}}}}', 'only for an httpGet probe'],
  ['probe-options', '{"app": {"readiness": {"method": "DELETE"}}}', 'unknown field "method"'],
  ['probe-options', '{"app": {"readiness": {"expect": {"body": {"source": "a+"}}}}}', 'expect.body must be text'],
  ['probe-options', '{"app": {"readiness": {"expect": {"status": "ok"}}}}', 'expect.status must be a status'],
  ['probe-options', `{"app": {"readiness": {"expect": {"json": [${Array(40).fill(1)}]}}}}`, 'limit of 32 values'],
  ['probe-options', `{${'a,'.repeat(2000)}}`, 'Write it as JSON'],
  ['restart-backoff', '{"initialSeconds": 9, "maxSeconds": 3}', 'must not be more than maxSeconds'],
  ['restart-backoff', '{"maxSeconds": "30"}', 'must be a number above 0'],
])('finds the fault in %s (%#)', async (key, value, sentence) => {
  expect(await plugin.validate!(annotated({ [key]: value }))).toEqual([
    { path: ['metadata', 'annotations', `podwright/${key}`], message: expect.stringContaining(sentence) },
  ]);
});

it.each([
  [{ 'readiness-exclude': 'app', 'readiness-sidecars': 'probed-only', 'pod-liveness-probe': TCP }, 0],
  [{ 'readiness-expression': 'ready.app', 'pod-startup-probe': TCP }, 0],
  [{ 'readiness-expression': 'ready.app', 'readiness-exclude': 'proxy' }, 1],
  [{ 'readiness-expression': 'ready.app', 'pod-readiness-probe': TCP }, 1],
  [{ 'pod-readiness-probe': TCP, 'readiness-sidecars': 'all' }, 1],
  [{ 'readiness-exclude': 'db', 'restart-backoff': '1', other: '' }, 3],
])('finds in %j this many faults: %i', async (annotations, count) => {
  expect(await plugin.validate!(annotated(annotations))).toHaveLength(count);
});

it("looks a port's name up in every container, and declares the port", async () => {
  const manifest = annotated({ 'pod-readiness-probe': 'httpGet:\n  port: admin' });
  await plugin.validate!(manifest);
  expect(plugin.probePorts!(manifest)).toEqual([9901]);
});

it('hands TLS, HTTP/2 and timeouts to the prober', () => {
  const options = { app: { readiness: { protocol: 'HTTP2', timeoutMilliseconds: 50 }, liveness: { mode: 'TLS' } } };
  const context = { pod: annotated({ 'probe-options': JSON.stringify(options) }), container: app };
  const tuned = (kind: 'readiness' | 'liveness') =>
    plugin.tuneProbe!(probeSettings(app[`${kind}Probe`]!), { ...context, kind });
  expect(tuned('readiness')).toMatchObject({ action: { httpGet: { port: 80, protocol: 'HTTP2' } }, timeoutMs: 50 });
  expect(tuned('liveness')).toMatchObject({ action: { grpc: { port: 81, mode: 'TLS' } }, timeoutMs: 1000 });
});

it.each([
  ['tcpSocket', { speaks: 'postgres' }],
  ['httpGet', { protocol: 'HTTP2', expect: { status: [401, '200-299'], json: { up: null }, headers: { A: 'b' } } }],
])('hands a %s probe %j', (key, readiness) => {
  const db = container('db', { readinessProbe: { [key]: { port: 1 } } });
  const annotations = { 'podwright/probe-options': JSON.stringify({ db: { readiness } }) };
  const context = { pod: pod({ containers: [db] }, { annotations }), container: db, kind: 'readiness' };
  expect(plugin.tuneProbe(probeSettings(db.readinessProbe), context).action).toMatchObject({ [key]: readiness });
});

it.each([
  ['{"maxSeconds": 3}', { initialMs: 3000, maxMs: 3000 }],
  ['{"initialSeconds": 600}', { initialMs: 600_000, maxMs: 600_000 }],
])('lets the other end of the back-off give way to %s', (value, backoff) => {
  expect(
    plugin.backoff!({ initialMs: 10_000, maxMs: 300_000 }, { pod: annotated({ 'restart-backoff': value }) }),
  ).toEqual(backoff);
});

it("gives a policy or a problem in its own words, whatever an annotation's value", async () => {
  const words = [
    'ready',
    '.app',
    '["b-2"]',
    '&&',
    '!',
    '(',
    ')',
    '.all(n,',
    'true',
    '1',
    '{',
    '}',
    ':',
    ' ',
    '\n',
    'app',
    'grpc',
    'port',
  ];
  const value = fc.oneof(
    fc.string(),
    fc.json(),
    fc.array(fc.constantFrom(...words)).map((all) => all.join('')),
  );
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...Object.values(ANNOTATIONS)), value, async (key, text) => {
      const problems = await plugin.validate!(pod(SPEC, { annotations: { [key]: text } }));
      expect(problems.length).toBeLessThan(2);
      expect(problems[0]?.message ?? '').not.toMatch(/Cannot read|is not a function|is not iterable/);
    }),
    { seed: 3, numRuns: 500 },
  );
});
