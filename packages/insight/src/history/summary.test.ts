import { PodwrightError } from '@podwright/contracts';
import { readinessPolicies } from '@podwright/readiness-policies';
import { container, pod, seconds, sidecar } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { answering, check, HTTP_500, httpGet, never, REFUSED, startNode, UP } from '../node.test-kit';

const app = (fields, spec = {}, annotations?) =>
  pod({ containers: [container('app', fields)], ...spec }, { annotations });
const failing = (code, message) => () => Promise.reject(new PodwrightError(code, message));
const crashing = (name) => ({
  program: (config) => (config.name === name ? { exits: { afterMs: 1000, code: 1 } } : {}),
});

async function summaryAfter(wait: number, ...node: Parameters<typeof startNode>) {
  const { clock, summary } = await startNode(...node);
  await clock.advance(seconds(wait));
  return summary();
}

it('tells why a pod that has stopped does not go', async () => {
  const setup = { release: failing('operation-failed', 'the driver is away') };
  const node = await startNode(app({}, { restartPolicy: 'Never' }), { setup });
  node.newest('app').exit(0);
  await node.clock.advance(seconds(10));
  expect(node.summary()).toBe('web has stopped, but cannot be released: the driver is away');
});

describe('why it last restarted', () => {
  it('names the probe, what it found and how often', async () => {
    const node = await startNode(app({ livenessProbe: { httpGet } }), answering(never));
    while (node.newest('app').instance.attempt === 0) await node.clock.advance(seconds(1));
    await node.clock.advance(seconds(12));
    expect(node.summary()).toBe(
      'app restarted 12 s ago: its liveness probe GET /healthz timed out after 1 s, 3 times in a row',
    );
    expect((await node.restartAgent()).summary()).toMatch(
      /^app restarted 12 s ago: its liveness probe GET \/healthz failed 3 times in a row/,
    );
  });

  it('does not claim that different failures were alike', async () => {
    const answers = [HTTP_500, HTTP_500, REFUSED];
    const probed = app({ livenessProbe: { httpGet } });
    expect(
      await summaryAfter(
        35,
        probed,
        answering(() => answers.shift() ?? UP),
      ),
    ).toBe(
      'app restarted 5 s ago: its liveness probe GET /healthz failed 3 times in a row, and the last time it was refused a connection',
    );
  });

  it('tells an OOM kill, with the limit', async () => {
    const node = await startNode(app({ resources: { limits: { memory: '64Mi' } } }));
    expect(node.summary()).toBe('web is Ready');
    node.newest('app').exit(137, 'OOMKilled');
    await node.clock.advance(seconds(180));
    expect(node.summary()).toBe('app restarted 3 min ago: it ran out of memory and was killed (limit 64Mi)');
  });

  it('tells the latest of several restarts, and a changed image', async () => {
    const node = await startNode(pod({ containers: [container('app'), container('db')] }));
    node.newest('app').exit(1);
    await node.clock.advance(seconds(5));
    node.feed.put(pod({ containers: [container('app'), container('db', { image: 'db:2' })] }));
    await node.clock.advance(0);
    expect(node.summary()).toMatch(/^db restarted just now: its image was changed/);
  });
});

describe('why it is not Ready', () => {
  it.each([
    ['a pull under way', pod(), { pull: never }, 'the image app:1 of app is being pulled'],
    [
      'a failed pull',
      pod(),
      { pull: failing('not-found', 'manifest unknown') },
      'the image app:1 of app could not be pulled: manifest unknown',
    ],
    [
      'a missing Secret in env',
      pod(),
      { setup: { containerConfig: failing('not-found', 'secret "db" not found') } },
      'app cannot start: secret "db" not found',
    ],
    [
      'a missing Secret in a volume',
      pod({ initContainers: [container('migrate')] }),
      { setup: { prepare: failing('not-found', 'volume "tls": secret "tls" not found') } },
      'init container migrate cannot start: volume "tls": secret "tls" not found',
    ],
    [
      'an unsupported field',
      pod(),
      { setup: { prepare: failing('unsupported', 'spec.volumes[0].nfs is not supported') } },
      'it asks for what this node cannot do: spec.volumes[0].nfs is not supported',
    ],
    [
      'an init container at work',
      pod({ initContainers: [container('migrate')] }),
      {},
      'init container migrate is still running',
    ],
    [
      'a waiting sidecar',
      pod({ initContainers: [sidecar('proxy', { startupProbe: { httpGet, failureThreshold: 30 } })] }),
      answering(() => REFUSED),
      'sidecar proxy has not started, as its startup probe GET /healthz was refused a connection, 2 times in a row',
    ],
    [
      'a failing readiness probe',
      app({ readinessProbe: { httpGet } }),
      answering(() => HTTP_500),
      'app is running, but its readiness probe GET /healthz got status 500, 2 times in a row',
    ],
    [
      'a probe that is not due yet',
      app({ readinessProbe: { exec: check, initialDelaySeconds: 60 } }),
      {},
      'app is running, but its readiness probe exec check has not passed yet',
    ],
    [
      'a postStart hook',
      app({ lifecycle: { postStart: { exec: check } } }),
      { program: () => ({ exec: never }) },
      'app has not started, as its postStart hook is still running',
    ],
    [
      'a crash loop, before the probe that fails because of it',
      pod({ containers: [container('app', { readinessProbe: { httpGet } }), container('db')] }),
      { ...crashing('db'), ...answering(() => HTTP_500) },
      'db is crash-looping (restarted 2 times, now waiting 20 s): it exited with code 1',
    ],
    [
      'a readiness gate',
      pod({ readinessGates: [{ conditionType: 'lb' }] }),
      {},
      'its readiness gate "lb" has not been set',
    ],
    [
      "a plugin's policy",
      pod(),
      { plugins: [{ readiness: () => ({ ready: false, reason: 'Cold', message: 'the cache is cold' }) }] },
      'a readiness policy holds it back: the cache is cold',
    ],
    [
      'a probe of the whole pod',
      app({}, {}, { 'podwright/pod-readiness-probe': JSON.stringify({ httpGet }) }),
      { plugins: [readinessPolicies(), ...answering(() => HTTP_500).plugins] },
      'its pod-level readiness probe GET /healthz got status 500, 2 times in a row',
    ],
    [
      'the container that counts, and not the excluded one',
      pod(
        { containers: [container('logs'), container('app', { readinessProbe: { httpGet } })] },
        { annotations: { 'podwright/readiness-exclude': 'logs' } },
      ),
      { ...crashing('logs'), plugins: [readinessPolicies(), ...answering(() => HTTP_500).plugins] },
      'app is running, but its readiness probe GET /healthz got status 500, 2 times in a row',
    ],
  ])('names %s', async (_, manifest, setting, cause) => {
    expect(await summaryAfter(25, manifest, setting)).toBe(`web is not Ready: ${cause}`);
  });

  it('adds the restart that made it unready, and forgets the probes of the instance before', async () => {
    const node = await startNode(
      app({ readinessProbe: { httpGet, initialDelaySeconds: 5 } }),
      answering(() => HTTP_500),
    );
    await node.clock.advance(seconds(30));
    node.newest('app').exit(139);
    await node.clock.advance(seconds(2));
    expect(node.summary()).toBe(
      'web is not Ready: app is running, but its readiness probe GET /healthz has not passed yet; it restarted 2 s ago: it exited with code 139 (SIGSEGV)',
    );
  });

  it('keeps what a probe printed to one short line', async () => {
    const noisy = { program: () => ({ exec: () => ({ exitCode: 1, output: 'no\n'.repeat(3000) }) }) };
    expect(await summaryAfter(15, app({ readinessProbe: { exec: check } }), noisy)).toMatch(
      /exec check failed \([no ]{299}…\)$/,
    );
  });
});

it.each([
  ['web was rejected: no room', pod(), { plugins: [{ admit: () => ({ reason: 'OutOfpods', message: 'no room' }) }] }],
  ['web has failed: app has stopped: it exited with code 1', pod({ restartPolicy: 'Never' }), crashing('app')],
  [
    'web has failed: Pod was active on the node longer than the specified deadline',
    pod({ activeDeadlineSeconds: 5 }),
    {},
  ],
  ['web has completed', pod({ restartPolicy: 'Never' }), { program: () => ({ exits: { afterMs: 1, code: 0 } }) }],
  [
    'web is Ready, though logs is crash-looping (restarted 2 times, now waiting 20 s): it exited with code 1',
    pod(
      { containers: [container('app'), container('logs')] },
      { annotations: { 'podwright/readiness-exclude': 'logs' } },
    ),
    { ...crashing('logs'), plugins: [readinessPolicies()] },
  ],
])('says: %s', async (sentence, manifest, setting) => {
  expect(await summaryAfter(25, manifest, setting)).toBe(sentence);
});

it('says what a terminating pod waits for', async () => {
  const node = await startNode(pod(), { program: () => ({ onTerm: 'ignore' }) });
  node.feed.remove(pod());
  await node.clock.advance(seconds(5));
  expect(node.summary()).toBe('web is terminating: waiting for app to exit');
});
