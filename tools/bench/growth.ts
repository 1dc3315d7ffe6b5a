// Shows whether a pod costs the agent more on a fuller node. Each size runs in a process of its own, on the in-memory
// runtime and the real clock. Each pod has two probes and a CSI claim, and the node's statistics are read every 20 s.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from '@podwright/agent';
import {
  STATS,
  type Plugin,
  type Pod,
  type PodView,
  type Runtime,
  type Stats,
  type Summary,
} from '@podwright/contracts';
import { isConditionTrue } from '@podwright/pod-model';
import { stats } from '@podwright/stats';
import { container, memoryCheckpoints, memoryRuntime, memorySetup, pod } from '@podwright/testing';
import { memoryClaims } from './growth/claims';

const SIZES = [110, 1100, 11_000];
/** A multiple of the probes' period, so that each measurement has as many of them. */
const SCRAPE_PERIOD_MS = 20_000;
/** Nothing is written there. */
const ROOT_DIR = '/nonexistent/podwright';
const CHANGES = 1000;

interface Costs {
  startMicros: number;
  idleMicrosPerSecond: number;
  heapKiB: number;
  changeMicros: number;
}

async function cpuMicros(work: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

function heapKiB(): number {
  gc?.();
  return process.memoryUsage().heapUsed / 1024;
}

async function measure(count: number): Promise<Costs> {
  const machine = memoryRuntime();
  const probe = { httpGet: { port: 80 }, periodSeconds: 10 };
  const volumeMounts = [{ name: 'data', mountPath: '/data' }];
  const containers = [container('app', { livenessProbe: probe, readinessProbe: probe, volumeMounts })];
  const podOf = (uid: string): Pod =>
    pod({ containers, volumes: [{ name: 'data', persistentVolumeClaim: { claimName: uid } }] }, { name: uid, uid });
  const runtime: Runtime = {
    ...machine.runtime,
    capabilities: { ...machine.runtime.capabilities, stats: true },
    stats: { usage: async () => ({ cpuNanoseconds: 1e6, workingSetBytes: 1e6 }) },
  };
  const uids = Array.from({ length: count }, (_, index) => `pod-${index}`);
  const waiting = new Map<string, { restarts: number; resolve: () => void }>();
  const ready = (uid: string, restarts: number): Promise<void> =>
    new Promise((resolve) => waiting.set(uid, { restarts, resolve }));
  const publish = ({ pod: { metadata, status } }: PodView): void => {
    const wanted = waiting.get(metadata.uid);
    if (isConditionTrue(status, 'Ready') && status.containerStatuses?.[0]?.restartCount === wanted?.restarts)
      wanted?.resolve();
  };
  let service!: Stats;
  const bench: Plugin = {
    name: 'bench',
    runtime,
    needs: [STATS],
    start: (host) => void (service = host.use(STATS)),
    sources: [{ name: 'bench', start: (feed) => feed.replace(uids.map(podOf)) }],
    statusSinks: [{ publish }],
    probeHandlers: { httpGet: async () => ({ status: 'success' }) },
    backoff: () => ({ initialMs: 0, maxMs: 0 }),
  };

  const empty = heapKiB();
  const plugins = [memorySetup(), memoryCheckpoints(), ...memoryClaims(ROOT_DIR), stats({ rootDir: ROOT_DIR }), bench];
  const agent = createAgent({ plugins, minRestartBackoffMs: 0 });
  const startMicros = await cpuMicros(() => Promise.all([...uids.map((uid) => ready(uid, 0)), agent.start()]));
  const scrape = (): Promise<[Summary, void]> =>
    Promise.all([service.summary({ maxDiskAgeMs: 0, signal: new AbortController().signal }), sleep(SCRAPE_PERIOD_MS)]);
  await scrape();
  const heap = heapKiB() - empty;
  await sleep(1000);
  const idle = await cpuMicros(async () => {
    const [{ pods }] = await scrape();
    const measured = pods.filter((each) => each.cpu && each.volume?.length).length;
    if (measured < count)
      throw new Error(`Only ${measured} of ${count} pods have figures for their CPU and their claim`);
  });

  // One crash and its restart is a chain of promises, so no timer or other pod's probe runs inside it.
  const times: number[] = [];
  for (let change = 0; change < CHANGES; change++) {
    const uid = uids[change % count]!;
    const restarted = ready(uid, Math.floor(change / count) + 1);
    const began = performance.now();
    machine.containers(uid).at(-1)?.exit(1);
    await restarted;
    times.push(performance.now() - began);
  }
  await agent.stop();
  return {
    startMicros: startMicros / count,
    idleMicrosPerSecond: idle / count / (SCRAPE_PERIOD_MS / 1000),
    heapKiB: heap / count,
    changeMicros: times.sort((a, b) => a - b)[CHANGES / 2]! * 1000,
  };
}

function report(): void {
  const all = SIZES.map((size) => {
    const args = [...process.execArgv, '--expose-gc', process.argv[1]!, String(size)];
    return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' })) as Costs;
  });
  const titles: Record<keyof Costs, string> = {
    startMicros: 'CPU to start a pod, µs',
    idleMicrosPerSecond: 'CPU of a probed and scraped pod, µs a second',
    heapKiB: 'Heap of a pod, KiB',
    changeMicros: 'One crash and restart, µs',
  };
  console.log(`| Figure | ${SIZES.map((size) => `${size.toLocaleString('en')} pods`).join(' | ')} | Worst growth |`);
  console.log(`| --- |${' --: |'.repeat(SIZES.length + 1)}`);
  for (const [name, title] of Object.entries(titles) as [keyof Costs, string][]) {
    const values = all.map((costs) => costs[name]);
    const growth = Math.max(...values.slice(1).map((value, index) => value / Math.min(...values.slice(0, index + 1))));
    console.log(
      `| ${title} | ${values.map((value) => Math.round(value).toLocaleString('en')).join(' | ')} | ${growth.toFixed(2)} |`,
    );
  }
}

if (process.argv[2]) console.log(JSON.stringify(await measure(Number(process.argv[2]))));
else report();
