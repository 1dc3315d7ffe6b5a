// The calls to the runtime that the races' figures cannot do without, made through Podwright's CRI backend with no agent,
// no probes and no API server. It prints their times under the same names.
import { mkdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { systemClock as clock, withDeadline } from '@podwright/contracts';
import { eventually, LAB, now, sleep } from '../kit/lab';
import { IDLE } from '../kit/specs';
import { connect } from '../runtime/runtime.test-kit';
import { printMedians, sample, sampleMs, touchedAt } from './samples';
import { machineSeconds } from './usage';

const { values: options } = parseArgs({
  options: { pods: { type: 'string', default: '110' }, rounds: { type: 'string', default: '12' } },
});
const AT_ONCE = 8;
const { runtime, signal, startPod } = connect({ onTestFinished() {} });

async function timed<T>(name: string, work: () => Promise<T>) {
  const start = now();
  const result = await work();
  sampleMs(name, now() - start);
  return result;
}

async function stop({ id, sandboxId }) {
  await runtime.stopContainer(id, { graceMs: 2000, signal });
  await runtime.stopSandbox(sandboxId, signal);
}

async function inParallel<T>(items: T[], work: (item: T) => Promise<unknown>) {
  const left = items.values();
  const drain = async () => {
    for (const item of left) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, drain));
}

const limits = (cores: number) => ({
  cpuShares: Math.round(1024 * cores),
  cpuQuotaMicros: 100_000 * cores,
  cpuPeriodMicros: 100_000,
  memoryBytes: 2 ** 26,
});

async function onePod() {
  const pod = await timed('createToReady', () => startPod());
  await sleep(1);
  await timed('deleteToGone', () => stop(pod));
  await runtime.removeSandbox(pod.sandboxId, signal);
}

async function resize() {
  const pod = await startPod(IDLE, { container: { resources: limits(0.1) } });
  await sleep(1);
  await timed('resizeToReported', () => runtime.updateResources(pod.id, limits(0.2), signal));
  await runtime.removeSandbox(pod.sandboxId, signal);
}

async function crash(round: number) {
  const dir = `${LAB}/t/bare-${round}`;
  mkdirSync(dir, { recursive: true });
  const container = { mounts: [{ hostPath: dir, containerPath: '/t' }] };
  const pod = await startPod(`test -e /t/died || { sleep 1; touch /t/died; exit 1; }; touch /t/again; ${IDLE}`, {
    container,
  });
  const watching = new AbortController();
  await withDeadline(
    { clock, ms: 30_000, what: 'The crash' },
    () => new Promise<void>((resolve) => runtime.watch((uid) => uid === pod.uid && resolve(), watching.signal)),
  );
  sampleMs('crashToReported', now() - touchedAt({ dir }, 'died'));
  watching.abort();
  await runtime.startContainer(
    await runtime.createContainer(pod.sandboxId, { ...pod.config, attempt: 1 }, signal),
    signal,
  );
  const againAt = await eventually('it runs again', () => touchedAt({ dir }, 'again'));
  sampleMs('crashToRestarted', againAt - touchedAt({ dir }, 'died'));
  await runtime.removeSandbox(pod.sandboxId, signal);
}

/** The idle share shows whether more calls at once could have been faster. */
async function burst(name: string, work: () => Promise<void>) {
  const before = machineSeconds();
  await timed(name, work);
  const [busy, idle] = ['busy', 'idle'].map((part) => machineSeconds()[part] - before[part]);
  sample(`${name}Idle`, (100 * idle) / (busy + idle));
}

async function fullNode() {
  const pods = [];
  const places = Array.from({ length: Number(options.pods) });
  await burst('burstToReady', () => inParallel(places, async () => pods.push(await startPod())));
  await sleep(5);
  await burst('burstToGone', () => inParallel(pods, stop));
}

for (let round = 0; round < Number(options.rounds); round++) {
  await onePod();
  await resize();
  await crash(round);
}
if (Number(options.pods) > 0) await fullNode();
printMedians();
process.exit(0);
