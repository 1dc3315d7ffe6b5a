// One contender under one load, in a process of its own. It takes a Load as JSON, and prints its Figures.
import { setMaxListeners } from 'node:events';
import { get } from 'node:http';
import { createHistogram } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { monitor } from '@podwright/prober';

export interface Load {
  contender: keyof typeof CONTENDERS;
  /** Each is probed once a second. */
  targets: number;
  seconds: number;
  /** Before the measuring, for the compiler to optimize what each probe runs. */
  settleSeconds: number;
  ports: number[];
}

export interface Figures {
  perSecond: number;
  failures: number;
  lateP99Ms: number;
  cpuPerProbeUs: number;
  millicores: number;
  heapGrowthMiB: number;
  rssMiB: number;
  /** The most that a sample found open, in each half of the run. Leaked ones would be in every sample. */
  sockets: [number, number];
}

type Seen = (beganAt: number, passed: boolean) => void;

const PERIOD_MS = 1000;
const MIB = 2 ** 20;

const CONTENDERS = {
  async prober(port: number, seen: Seen, signal: AbortSignal): Promise<void> {
    const changes = monitor(
      { readinessProbe: { httpGet: { host: '127.0.0.1', port }, periodSeconds: 1 } },
      { signal, onAttempt: ({ result }) => seen(performance.now() - result.durationMs, result.status === 'success') },
    );
    while (!(await changes.next()).done);
  },

  async 'node:http'(port: number, seen: Seen, signal: AbortSignal): Promise<void> {
    for (let due = performance.now(); !signal.aborted; await sleep((due += PERIOD_MS) - performance.now())) {
      const beganAt = performance.now();
      const passed = await new Promise<boolean>((resolve) => {
        const request = get({ host: '127.0.0.1', port, agent: false, timeout: 1000 }, (response) => {
          response.resume().on('close', () => resolve(response.complete && response.statusCode === 200));
        });
        request.on('timeout', () => request.destroy()).on('error', () => resolve(false));
      });
      seen(beganAt, passed);
    }
  },
};

function heapAfterGc(): number {
  gc!();
  return process.memoryUsage().heapUsed;
}

const { contender, targets, seconds, settleSeconds, ports } = JSON.parse(process.argv[2]!) as Load;
const stop = new AbortController();
setMaxListeners(0, stop.signal);
const latenessUs = createHistogram();
let [probes, failures] = [0, 0];
let settled = false;

// The targets begin evenly over one period, as pods that started at different times would.
for (let index = 0; index < targets; index += 1) {
  const begin = (): void => {
    let due = performance.now();
    let droppedMs = 0;
    const seen: Seen = (beganAt, passed) => {
      // The prober drops periods that it fell behind by. Those of its cold start must not make every later probe late.
      if (settled) latenessUs.record(Math.max(1, Math.round((beganAt - due - droppedMs) * 1000)));
      else if (contender === 'prober') droppedMs = Math.max(0, Math.floor((beganAt - due) / PERIOD_MS)) * PERIOD_MS;
      due += PERIOD_MS;
      probes += 1;
      if (!passed) failures += 1;
    };
    void CONTENDERS[contender](ports[index % ports.length]!, seen, stop.signal);
  };
  setTimeout(begin, (index * PERIOD_MS) / targets);
}

await sleep(settleSeconds * 1000);
const heapBefore = heapAfterGc();
settled = true;
const before = { probes, cpu: process.cpuUsage(), at: performance.now() };
const sockets: Figures['sockets'] = [0, 0];
for (const half of [0, 1] as const) {
  while (performance.now() < before.at + (half + 1) * seconds * 500) {
    // No multiple of the prober's tick, so that samples fall inside its bursts too.
    await sleep(487);
    const open = process.getActiveResourcesInfo().filter((kind) => kind === 'TCPSocketWrap').length;
    sockets[half] = Math.max(sockets[half], open);
  }
}
const elapsedMs = performance.now() - before.at;
const { user, system } = process.cpuUsage(before.cpu);
const figures: Figures = {
  perSecond: ((probes - before.probes) * 1000) / elapsedMs,
  failures,
  lateP99Ms: latenessUs.percentile(99) / 1000,
  cpuPerProbeUs: (user + system) / (probes - before.probes),
  millicores: (user + system) / elapsedMs,
  rssMiB: process.memoryUsage.rss() / MIB,
  heapGrowthMiB: (heapAfterGc() - heapBefore) / MIB,
  sockets,
};
console.log(JSON.stringify(figures));
stop.abort();
