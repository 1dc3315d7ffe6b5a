// Records what an agent leaves behind, as a fixture that later versions must open. Run it once for each new format:
//
//   npx tsx tools/api/record-checkpoint.ts tests/fixtures/checkpoint-format-N
import { mkdirSync, writeFileSync } from 'node:fs';
import { createAgent } from '@podwright/agent';
import type { Plugin } from '@podwright/contracts';
import { fileCheckpoints } from '@podwright/node';
import { readinessPolicies, toAnnotations } from '@podwright/readiness-policies';
import { container, createManualClock, memoryCheckpoints, memoryRuntime, memorySetup } from '@podwright/testing';
import { pod, seconds, sidecar } from '@podwright/testing';

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Name a folder that does not exist yet.');
mkdirSync(folder);

const probe = (path: string) => ({ httpGet: { port: 80, path } }) as const;
const shop = pod(
  {
    initContainers: [container('migrate'), sidecar('proxy', { startupProbe: probe('/'), readinessProbe: probe('/') })],
    containers: [container('app', { readinessProbe: probe('/'), livenessProbe: probe('/live') }), container('mailer')],
  },
  { name: 'shop', annotations: toAnnotations({ readinessProbe: probe('/pod') }) },
);

const clock = createManualClock();
const exitCodes: Record<string, number> = { migrate: 0, mailer: 1 };
const machine = memoryRuntime({
  clock,
  program: ({ name }) => (exitCodes[name] === undefined ? {} : { exits: { code: exitCodes[name], afterMs: 1000 } }),
});
const isFirstApp = (): boolean => machine.containers().filter(({ config }) => config.name === 'app').length === 1;
const world: Plugin = {
  name: 'world',
  sources: [{ name: 'api', start: (feed) => feed.replace([shop]) }],
  probeHandlers: {
    async httpGet(options) {
      const isStuck = (options as { path: string }).path === '/live' && isFirstApp();
      return isStuck ? { status: 'failure', output: 'stuck' } : { status: 'success' };
    },
  },
};
const kept = memoryCheckpoints();
const node = { name: 'node-1', ips: ['192.0.2.1'] };
const agent = createAgent({ plugins: [machine, memorySetup(), kept, readinessPolicies(), world], clock, node });
await agent.start();
await clock.advance(seconds(100));

const { checkpoints } = fileCheckpoints({ directory: `${folder}/checkpoints` });
await checkpoints.load();
for (const checkpoint of await kept.checkpoints.load()) await checkpoints.save(checkpoint);
const observed = await machine.runtime.list({ signal: new AbortController().signal });
const status = agent.pods.get(shop.metadata.uid)?.pod.status;
writeFileSync(
  `${folder}/node.json`,
  `${JSON.stringify({ now: clock.now(), node, pod: shop, status, observed }, null, 2)}\n`,
);
