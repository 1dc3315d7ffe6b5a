// What `run` cannot do from files, where an edit replaces the pod: one that changes in place, with no cluster.
import { randomUUID } from 'node:crypto';
import { createAgent } from '@podwright/agent';
import { criRuntime } from '@podwright/runtime-cri';
import { dockerRuntime } from '@podwright/runtime-docker';
import { expect, it, onTestFinished } from 'vitest';
import { backend, eventually } from '../kit/lab';
import { condition, container, ready, restarts, running, sidecar, status } from '../kit/specs';

const OTHER_IMAGE = 'lab.test/pause:1';

async function start(spec) {
  const scope = { id: randomUUID(), isAbandoned: async () => false };
  const runtime =
    backend === 'docker'
      ? dockerRuntime({ scope, pauseImage: OTHER_IMAGE })
      : criRuntime({ scope, endpoint: process.env.LAB_CRI });
  const manifest = { metadata: { name: 'own' }, spec, status: {} };
  let feed;
  const source = { name: 'own', start: (given) => void (feed = given) };
  const agent = createAgent({ plugins: [runtime, { name: 'test', sources: [source] }] });
  onTestFinished(() => agent.terminatePods().then(() => agent.stop()));
  await agent.start();
  feed.replace([structuredClone(manifest)]);

  const current = () => agent.pods.list()[0].pod;
  return {
    until: (what: string, check) => eventually(what, () => check(current()) && current(), 45, 0.02),
    change(edit) {
      edit(manifest);
      feed.put(structuredClone(manifest));
    },
    loseSandbox: () => runtime.runtime.stopSandbox(agent.pods.list()[0].sandbox.id, AbortSignal.timeout(30_000)),
  };
}

it('restarts only the container whose image changed, even under Never', async () => {
  const pod = await start({ restartPolicy: 'Never', containers: [container('app'), container('other')] });
  await pod.until('Ready', ready);
  pod.change(({ spec }) => (spec.containers[0].image = OTHER_IMAGE));
  const after = await pod.until('restarted', (p) => restarts(p, 'app') === 1 && ready(p));
  expect([status(after, 'app').image, restarts(after, 'other')]).toEqual([OTHER_IMAGE, 0]);
});

it('follows a readiness gate both ways', async () => {
  const pod = await start({ readinessGates: [{ conditionType: 'lab.test/gate' }], containers: [container('app')] });
  const isGated = (p) => condition(p, 'Ready').reason === 'ReadinessGatesNotReady';
  await pod.until('waiting on the gate', isGated);
  pod.change((manifest) => (manifest.status = { conditions: [{ type: 'lab.test/gate', status: 'True' }] }));
  await pod.until('Ready', ready);
  pod.change((manifest) => (manifest.status.conditions[0].status = 'False'));
  expect(condition(await pod.until('gated again', isGated), 'ContainersReady').status).toBe('True');
});

it('initializes a pod again in a new sandbox when it loses its own', async () => {
  const pod = await start({
    initContainers: [container('setup', 'true'), sidecar('proxy')],
    containers: [container('app')],
  });
  await pod.until('Ready', ready);
  await pod.loseSandbox();
  const after = await pod.until('back', (p) => restarts(p, 'setup') === 1 && running(p, 'app') && ready(p));
  expect(restarts(after, 'app')).toBeGreaterThan(0);
});
