import { container, pod, seconds, sidecar } from '@podwright/testing';
import { expect, it } from 'vitest';
import { answering, HTTP_500, httpGet, startNode, UP } from '../node.test-kit';

const lines = ({ timeline }) =>
  timeline.map(
    ({ at, kind, container = '-', text, count }) =>
      `${(at - timeline[0].at) / 1000} ${kind} ${container} ${text}${count > 1 ? ` x${count}` : ''}`,
  );

it('tells a pod from its pull to its back-off', async () => {
  const manifest = pod({
    initContainers: [container('migrate'), sidecar('proxy')],
    containers: [container('app', { livenessProbe: { httpGet, periodSeconds: 2 } })],
  });
  const program = ({ name }) => (name === 'migrate' ? { exits: { afterMs: 1000, code: 0 } } : {});
  const node = await startNode(manifest, { program, ...answering(() => HTTP_500) });
  await node.clock.advance(seconds(15));
  expect(lines(node.explain())).toMatchInlineSnapshot(`
    [
      "0 pod - arrived from source "api"",
      "0 pull migrate Pulling image "app:1"",
      "0 pull migrate Successfully pulled image "app:1" in 0s (0s including waiting).",
      "0 start migrate init container started",
      "1 exit migrate exited with code 0",
      "1 start proxy sidecar started",
      "1 pod - initialized",
      "1 start app started",
      "1 readiness - Ready",
      "7 probe app liveness probe GET /healthz got status 500 x3",
      "7 kill app stopping: its liveness probe GET /healthz got status 500, 3 times in a row",
      "7 exit app exited with code 0",
      "7 readiness - not Ready: containers with unready status: [app]",
      "7 start app started (restart 1)",
      "7 readiness - Ready",
      "13 probe app liveness probe GET /healthz got status 500 x3",
      "13 kill app stopping: its liveness probe GET /healthz got status 500, 3 times in a row",
      "13 exit app exited with code 0",
      "13 back-off app waits 10 s before its next restart",
      "13 readiness - not Ready: containers with unready status: [app]",
    ]
  `);
  expect(JSON.parse(JSON.stringify(node.explain()))).toStrictEqual(node.explain());
});

it("keeps each probe's last 20 results, oldest first, with their durations", async () => {
  let attempts = 0;
  const answer = () =>
    new Promise((resolve) => node.clock.after(++attempts, () => resolve(attempts === 29 ? HTTP_500 : UP)));
  const node = await startNode(
    pod({ containers: [container('app', { livenessProbe: { httpGet, periodSeconds: 1 } })] }),
    answering(answer),
  );
  await node.clock.advance(seconds(30.5));
  const [probe] = node.past.recentProbes(pod().metadata.uid);
  expect(probe).toMatchObject({ container: 'app', kind: 'liveness', action: 'GET /healthz', periodMs: 1000 });
  expect(probe.results.map(({ durationMs }) => durationMs)).toEqual(
    Array.from({ length: 20 }, (_, index) => 11 + index),
  );
  expect(probe.results.at(-2)).toMatchObject({ ...HTTP_500, counted: true });
  expect(node.explain().probes).toEqual([probe]);
});

it('keeps the newest 64 entries of a long crash loop, and nothing of a pod that has gone', async () => {
  const node = await startNode(pod(), { program: () => ({ exits: { afterMs: 1000, code: 1 } }) });
  await node.clock.advance(seconds(2 * 3600));
  const { timeline, omitted, at } = node.explain();
  expect([timeline.length, omitted > 64, at - timeline.at(-1)!.at <= seconds(300)]).toEqual([64, true, true]);
  node.feed.remove(pod());
  await node.clock.advance(seconds(5));
  expect(node.explain()).toBeUndefined();
});

it('tells the past of an adopted pod from its status', async () => {
  const first = await startNode(pod());
  await first.clock.advance(seconds(60));
  first.newest('app').exit(2);
  await first.clock.advance(seconds(60));
  expect(lines((await first.restartAgent()).explain())).toMatchInlineSnapshot(`
    [
      "0 pod - arrived from source "api"",
      "0 start app started",
      "60 exit app exited with code 2",
      "60 start app started (restart 1)",
      "60 readiness - Ready",
    ]
  `);
});

it('puts the arrival before an event that was raised ahead of the first status', async () => {
  const admit = (soFar, { pod: arriving, host }) => {
    host.recordEvent(arriving, { type: 'Normal', reason: 'Checked', message: 'it fits' });
    return soFar;
  };
  const node = await startNode(pod(), { plugins: [{ admit }] });
  expect(lines(node.explain()).slice(0, 2)).toEqual([
    '0 pod - arrived from source "api"',
    '0 event - Checked: it fits',
  ]);
});
