import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { createAgent } from '@podwright/agent';
import { silentLog } from '@podwright/contracts';
import { formatDiagnostic, readResources } from '@podwright/manifests';
import { createManualClock, memoryRuntime, memorySetup } from '@podwright/testing';
import { expect, onTestFinished } from 'vitest';
import { createPlanStore, planStack } from './plan';
import { workloads } from './workloads/plugin';

export const app = (fields = {}) => ({ name: 'app', image: 'app:1', ...fields });

export const longRunning = (kind: string, name: string, spec = {}, podSpec = {}, metadata = {}) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name, ...metadata },
  spec: {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [app()], ...podSpec } },
    ...spec,
  },
});

export const job = (name: string, spec = {}, podSpec = {}, metadata = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, ...metadata },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [app()], ...podSpec } }, ...spec },
});

export const service = (name: string, spec = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, ...metadata },
  spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec },
});

export async function planOf(documents: object[], { podNetwork = true } = {}) {
  const stdin = Readable.from([documents.map((each) => JSON.stringify(each)).join('\n---\n')]);
  const { resources, diagnostics } = await readResources(['-'], { stdin });
  expect(diagnostics.map(formatDiagnostic)).toEqual([]);
  return planStack(resources, { podNetwork });
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'pw-stack-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The controllers on an agent whose runtime runs nothing. `program` is as for `memoryRuntime`. */
export async function startWorkloads(documents: object[], program = undefined) {
  const clock = createManualClock();
  const runtime = memoryRuntime({ clock, program });
  const plan = createPlanStore(await planOf(documents));
  const plugin = workloads(plan);
  const agent = createAgent({ clock, plugins: [runtime, memorySetup(), plugin], log: silentLog });
  onTestFinished(() => agent.stop());
  await agent.start();
  await clock.advance(0);
  const pods = () => agent.pods.list().map(({ pod }) => pod);
  return {
    clock,
    runtime,
    workloads: plugin,
    pods,
    names: () => pods().map(({ metadata }) => metadata.name),
    status: (name: string) => plugin.list().find((each) => each.name === name),
    async edit(next: object[]) {
      plan.set(await planOf(next));
      await clock.advance(0);
    },
  };
}
