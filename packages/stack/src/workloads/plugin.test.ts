import { seconds } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { allSucceeded, allUp } from '../run/goals';
import { app, job, longRunning, startWorkloads } from '../stack.test-kit';

const exits = (code, afterMs = 1000) => ({ exits: { afterMs, code } });
const hook = (event, weight = 0) => ({ annotations: { 'helm.sh/hook': event, 'helm.sh/hook-weight': String(weight) } });
const readyAfter = (initialDelaySeconds) => ({
  containers: [app({ readinessProbe: { exec: { command: ['true'] }, initialDelaySeconds } })],
});
const jobsExit = (code) => (config) =>
  config.sandbox.labels['job-name'] ? exits(code(config.sandbox.pod.name)) : undefined;

describe('replicas', () => {
  it("have names of their own, and the first has the workload's", async () => {
    const { names, status } = await startWorkloads([longRunning('Deployment', 'web', { replicas: 3 })]);
    expect(names()).toEqual(['web', expect.stringMatching(/^web-\w{5}$/), expect.stringMatching(/^web-\w{5}$/)]);
    expect([new Set(names()).size, status('web').state]).toEqual([3, 'ready']);
  });

  it('of a StatefulSet start in order, with ordinals, host names and claims', async () => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const set = {
      replicas: 2,
      ordinals: { start: 4 },
      serviceName: 'db',
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }],
    };
    const { clock, names, pods } = await startWorkloads([longRunning('StatefulSet', 'db', set, readyAfter(5))]);
    await clock.advance(4900);
    expect(names()).toEqual(['db-4']);
    await clock.advance(200);
    expect(pods()[1]).toMatchObject({
      metadata: { name: 'db-5', labels: { 'apps.kubernetes.io/pod-index': '5' } },
      spec: { hostname: 'db-5', subdomain: 'db', volumes: [{ persistentVolumeClaim: { claimName: 'data-db-5' } }] },
    });
  });

  it('of a Parallel StatefulSet start at once', async () => {
    const set = longRunning('StatefulSet', 'db', { replicas: 2, podManagementPolicy: 'Parallel' }, readyAfter(5));
    expect((await startWorkloads([set])).names()).toEqual(['db-0', 'db-1']);
  });
});

describe('a Job', () => {
  async function outcomeOf(spec, program, podSpec = {}) {
    const run = await startWorkloads([job('work', spec, podSpec)], program);
    for (let left = 200; left > 0 && !run.status('work').ended; left--) await run.clock.advance(seconds(5));
    const { state, message } = run.status('work');
    return { ...run, outcome: [state, message?.split(':')[0], run.pods().length] };
  }
  const indexOf = ({ env }) => Number(env.JOB_COMPLETION_INDEX);
  const indexed = (completions, fields) => ({
    completionMode: 'Indexed',
    completions,
    parallelism: completions,
    ...fields,
  });
  const onExit = (action, ...values) => ({ rules: [{ action, onExitCodes: { operator: 'In', values } }] });
  const inTurn =
    (...codes) =>
    () =>
      exits(codes.shift());

  it.each([
    ['has one attempt if it names no backoffLimit', {}, () => exits(1), ['failed', 'BackoffLimitExceeded', 1]],
    ['retries up to its backoffLimit', { backoffLimit: 2 }, () => exits(1), ['failed', 'BackoffLimitExceeded', 3]],
    ['completes though a pod failed', { backoffLimit: 2 }, inTurn(1, 0), ['succeeded', undefined, 2]],
    ['runs to its completions', { completions: 5, parallelism: 2 }, () => exits(0), ['succeeded', undefined, 5]],
    ['is complete with no completions', { completions: 0 }, () => exits(0), ['succeeded', undefined, 0]],
    [
      'as a work queue needs one success',
      { parallelism: 2, backoffLimit: 5 },
      inTurn(0, 1),
      ['succeeded', undefined, 2],
    ],
    [
      'ends at its deadline',
      { activeDeadlineSeconds: 20, backoffLimit: 9 },
      inTurn(1, 1),
      ['failed', 'DeadlineExceeded', 2],
    ],
    [
      'fails at once by its policy',
      { podFailurePolicy: onExit('FailJob', 42) },
      inTurn(1, 42),
      ['failed', 'PodFailurePolicy', 2],
    ],
    [
      'does not count what its policy ignores',
      { backoffLimit: 0, podFailurePolicy: onExit('Ignore', 7) },
      inTurn(7, 0),
      ['succeeded', undefined, 2],
    ],
    [
      'retries each index by itself',
      indexed(3, { backoffLimitPerIndex: 1 }),
      (config) => exits(indexOf(config) === 1 ? 1 : 0),
      ['failed', 'FailedIndexes', 4],
    ],
    [
      'succeeds by its policy',
      indexed(3, { successPolicy: { rules: [{ succeededIndexes: '0-1' }] } }),
      (config) => (indexOf(config) < 2 ? exits(0) : undefined),
      ['succeeded', undefined, 3],
    ],
  ])('%s', async (_, spec, program, outcome) => {
    expect((await outcomeOf(spec, program)).outcome).toEqual(outcome);
  });

  it('under OnFailure restarts in place, and fails past its backoffLimit', async () => {
    const { outcome, pods } = await outcomeOf({ backoffLimit: 2 }, () => exits(1), { restartPolicy: 'OnFailure' });
    expect(outcome).toEqual(['failed', 'BackoffLimitExceeded', 1]);
    expect(pods()[0].status).toMatchObject({ phase: 'Failed', containerStatuses: [{ restartCount: 2 }] });
  });

  it('gives each index once, and runs no more than its parallelism', async () => {
    const { clock, pods } = await startWorkloads([job('work', indexed(3, { parallelism: 2 }))], () => exits(0));
    expect(pods()).toHaveLength(2);
    await clock.advance(seconds(5));
    expect(pods().map(({ spec }) => [spec.hostname, spec.containers[0].env[0].value])).toEqual(
      [0, 1, 2].map((n) => [`work-${n}`, `${n}`]),
    );
  });

  it('waits 10 s after a failed pod, and then 20 s', async () => {
    const { clock, pods } = await startWorkloads([job('work', { backoffLimit: 5 })], () => exits(1));
    const counts = [];
    for (const ms of [10_900, 200, 20_800, 200]) counts.push(await clock.advance(ms).then(() => pods().length));
    expect(counts).toEqual([1, 2, 2, 3]);
  });
});

describe("Helm's hooks", () => {
  const chart = (podSpec = {}) => [
    job('after', {}, {}, hook('post-install')),
    longRunning('Deployment', 'web', {}, podSpec),
    job('second', {}, {}, hook('pre-upgrade,pre-install', 10)),
    job('first', {}, {}, hook('pre-install', -5)),
  ];

  it('run one at a time by weight, before the rest or once it is Ready', async () => {
    const { clock, names } = await startWorkloads(
      chart(readyAfter(3)),
      jobsExit(() => 0),
    );
    const seen = [];
    for (const ms of [500, 1000, 1000, 2000, 1000]) seen.push(await clock.advance(ms).then(() => names().join(' ')));
    expect(seen).toEqual(['first', 'first second', 'first second web', 'first second web', 'first second web after']);
  });

  it('do not wait for ever for pods that may be waiting for them', async () => {
    const { clock, names } = await startWorkloads(
      chart(readyAfter(3600)),
      jobsExit(() => 0),
    );
    await clock.advance(seconds(18));
    expect(names()).toContain('after');
  });

  it('start nothing after one that failed', async () => {
    const { clock, names, workloads, status } = await startWorkloads(
      chart(),
      jobsExit(() => 1),
    );
    await clock.advance(seconds(60));
    expect([names(), status('web').message]).toEqual([['first'], 'the pre-install hook first failed']);
    expect([allSucceeded.check(workloads.list()), allUp.check(workloads.list())]).toEqual([false, false]);
  });
});

describe('an edit', () => {
  const web = (spec = {}, image = 'app:1') => longRunning('Deployment', 'web', spec, { containers: [app({ image })] });
  const db = longRunning('StatefulSet', 'db');
  const slowToStop = () => ({ onTerm: { afterMs: 5000, code: 0 } });
  const uids = (pods) => Object.fromEntries(pods().map(({ metadata }) => [metadata.name, metadata.uid]));

  it('replaces the pods that changed once the old ones have stopped, and no others', async () => {
    const { clock, edit, pods } = await startWorkloads([web(), db], slowToStop);
    const before = uids(pods);
    await edit([web({}, 'app:2'), db]);
    expect(uids(pods)).toEqual(before);
    await clock.advance(seconds(6));
    expect(uids(pods)).toEqual({ 'db-0': before['db-0'], web: expect.not.stringMatching(before.web) });
    expect(pods().find(({ metadata }) => metadata.name === 'web').spec.containers[0].image).toBe('app:2');
  });

  it('scales without touching the pods that stay, and removes what is gone', async () => {
    const { clock, edit, pods } = await startWorkloads([web(), db]);
    const before = uids(pods);
    await edit([web({ replicas: 3 }), db]);
    expect([pods().length, uids(pods)]).toEqual([4, expect.objectContaining(before)]);
    await edit([web()]);
    await clock.advance(seconds(1));
    expect(uids(pods)).toEqual({ web: before.web });
  });

  it('says that old pods are stopping only until they have', async () => {
    const { clock, edit, status } = await startWorkloads([web({ replicas: 3 })], slowToStop);
    await edit([web({ replicas: 2 })]);
    expect(status('web').message).toBe('its old pods are stopping');
    await clock.advance(seconds(6));
    expect(status('web')).toMatchObject({ state: 'ready', message: undefined });
  });

  it('runs a Job again only if it changed', async () => {
    let runs = 0;
    const { clock, edit } = await startWorkloads([job('work')], () => (runs++, exits(0)));
    for (const next of [job('work'), job('work', { backoffLimit: 1 })]) {
      await clock.advance(seconds(2));
      expect(runs).toBe(1);
      await edit([next]);
    }
    await clock.advance(seconds(2));
    expect(runs).toBe(2);
  });
});

it('stopPods waits for the pods, keeps them listed, and starts no more', async () => {
  const { clock, workloads, pods } = await startWorkloads([job('work', { completions: 3 })], () => ({
    onTerm: { afterMs: 3000, code: 0 },
  }));
  let stopped = false;
  void workloads.stopPods().then(() => (stopped = true));
  await clock.advance(2900);
  expect(stopped).toBe(false);
  await clock.advance(seconds(60));
  expect([stopped, pods().length]).toEqual([true, 1]);
});
