import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { bundle, scratchFolder } from '../../tests/standalone.test-kit';
import {
  api,
  eventually,
  kubectl,
  NODE,
  NODE_IP,
  Pod,
  PODS,
  ready,
  restarts,
  status,
  uniqueName,
  watchPods,
} from '../kit';

const folder = scratchFolder();
const EXAMPLE = 'examples/worker-runtime';

it('joins the cluster as a node, with probes, restarts, logs and deletion that it never wrote', async () => {
  await bundle({ node: `${EXAMPLE}/node.ts` }, folder);
  // With no Node left by an earlier file, the example registers its own. The next file's agent does the same.
  const forgetNode = () => api('DELETE', `/api/v1/nodes/${NODE}`).catch(() => {});
  await forgetNode();
  const args = [`${folder}/node.mjs`, process.env.LAB_NODE_KUBECONFIG, NODE, NODE_IP, `${EXAMPLE}/programs`];
  const agent = spawn(process.execPath, args, { stdio: 'inherit' });
  const exited = once(agent, 'exit');
  const watching = new AbortController();
  void watchPods(watching.signal);
  onTestFinished(async () => {
    watching.abort();
    agent.kill('SIGKILL');
    await exited;
    await api('DELETE', `${PODS}?gracePeriodSeconds=0`);
    await forgetNode();
  });

  const node = await eventually('the node is Ready', async () => {
    const found = await api('GET', `/api/v1/nodes/${NODE}`);
    return found.status.conditions.some((c) => c.type === 'Ready' && c.status === 'True') && found;
  });
  expect(node.status.nodeInfo.containerRuntimeVersion).toBe(`worker://${process.versions.node}`);
  expect(node.spec.taints).toContainEqual({ key: 'example.com/worker-threads', effect: 'NoSchedule' });

  const pod = new Pod(uniqueName('threaded'));
  const { spec } = parse(readFileSync(`${EXAMPLE}/pod.yaml`, 'utf8'));
  await api('POST', PODS, { metadata: { name: pod.name }, spec: { ...spec, nodeName: NODE } });
  await pod.until('it is Ready', ready);
  expect(await kubectl('logs', pod.name)).toContain('Serving on port 8099');

  expect((await fetch(`http://${NODE_IP}:8099/break`)).status).toBe(500);
  await pod.until('it is restarted, and Ready again', (each) => restarts(each, 'web') === 1 && ready(each));
  expect(status(pod.current, 'web').lastState.terminated).toMatchObject({
    exitCode: 0,
    message: expect.stringContaining('liveness probe'),
  });

  expect(await kubectl('logs', '--previous', pod.name)).toContain('Serving on port 8099');

  await pod.delete();
  await pod.gone();
  await expect(fetch(`http://${NODE_IP}:8099/`)).rejects.toThrow();
  agent.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
});
