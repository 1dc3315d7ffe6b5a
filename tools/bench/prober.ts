// npm run bench:prober [-- --seconds 15]
// Prints Markdown, and exits 1 if the prober misses a target. It needs Linux, two cores and Debian's haproxy.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { build, type Options } from 'tsup';
import { measureHaproxy } from './prober/haproxy';
import type { Figures, Load } from './prober/load';

const OUT = '.cache/bench-prober';
const [NODE_LOAD, RACE_LOAD, PEAK_LOAD] = [220, 1000, 5000];

const seconds = Number(parseArgs({ options: { seconds: { type: 'string', default: '15' } } }).values.seconds);
if (!(seconds > 0)) throw new Error('--seconds takes a number above 0');
if (!existsSync('/usr/sbin/haproxy')) throw new Error('HAProxy is missing. Install it: apt-get install haproxy');

// Bundled as it is shipped: a loader that compiles on the fly would add its own cost to every closure.
const shipped: Options = {
  config: false,
  outDir: OUT,
  target: 'node20',
  noExternal: [/^@podwright\//],
  removeNodeProtocol: false,
  minify: true,
  silent: true,
};
await build({ ...shipped, format: 'esm', entry: ['tools/bench/prober/{load,server}.ts'], clean: true });
await build({ ...shipped, format: 'cjs', entry: ['packages/prober/src/command/bin.ts'] });

// The targets have one core, and each client in its turn the other.
const server = spawn('taskset', ['-c', '1', process.execPath, `${OUT}/server.js`], {
  stdio: ['pipe', 'pipe', 'inherit'],
});
const fromServer = async <T>(): Promise<T> => JSON.parse(String(await once(server.stdout, 'data'))) as T;
const ports = await fromServer<number[]>();
const answered = (): Promise<number> => (server.stdin.write('\n'), fromServer());
const row = (...cells: (string | number)[]): void => console.log(`| ${cells.join(' | ')} |`);

function print(client: string, load: Pick<Load, 'targets' | 'seconds'>, got: Partial<Figures>): void {
  const whole = [got.perSecond, got.failures, got.lateP99Ms, got.cpuPerProbeUs, got.millicores, got.rssMiB];
  const cells = [...whole.map((figure) => figure?.toFixed(0)), got.heapGrowthMiB?.toFixed(1), got.sockets?.join(', ')];
  row(client, load.targets, load.seconds, ...cells.map((cell) => cell ?? ''));
}

function measure(load: Omit<Load, 'ports'>): Figures {
  const command = [process.execPath, '--expose-gc', `${OUT}/load.js`, JSON.stringify({ ...load, ports })];
  const got = JSON.parse(execFileSync('taskset', ['-c', '0', ...command], { encoding: 'utf8' })) as Figures;
  print(load.contender, load, got);
  return got;
}

/** The median of each command's times. They take turns, so that all see the same machine. */
function startMs(...commands: string[][]): number[] {
  const rounds = Array.from({ length: 21 }, () =>
    commands.map((args) => {
      const began = performance.now();
      execFileSync(process.execPath, args);
      return performance.now() - began;
    }),
  );
  return commands.map((_, index) => rounds.map((round) => round[index]!).sort((a, b) => a - b)[10]!);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
// prettier-ignore
const columns = [
  'Client', 'Targets', 'Seconds', 'Probes/s', 'Failures', 'p99 late, ms', 'CPU/probe, µs', 'Millicores', 'RSS, MiB',
  'Heap growth, MiB', 'Most sockets seen, by half',
];
row(...columns);
row(...columns.map(() => '---'));
const brief = Math.ceil(seconds / 3);
const light = measure({ contender: 'prober', targets: NODE_LOAD, seconds: brief, settleSeconds: 3 });
const race = { targets: RACE_LOAD, seconds, settleSeconds: seconds };
const ours = measure({ contender: 'prober', ...race });
const theirs = await measureHaproxy({ ...race, ports, folder: OUT, answered });
print('HAProxy', race, theirs);
measure({ contender: 'node:http', ...race, seconds: brief });
const peak = measure({ contender: 'prober', targets: PEAK_LOAD, seconds: 5 * brief, settleSeconds: seconds });
const [bareMs = 0, probeMs = 0] = startMs(['-e', '0'], [`${OUT}/bin.cjs`, `tcp://127.0.0.1:${ports[0]}`]);
server.stdin.end();

const [cpuRatio, startRatio] = [ours.cpuPerProbeUs / theirs.cpuPerProbeUs!, probeMs / bareMs];
console.log(`\nAt ${RACE_LOAD} targets, a check takes ${cpuRatio.toFixed(2)} times HAProxy's CPU.`);
console.log(
  `One TCP probe from a shell: ${probeMs.toFixed(0)} ms, ${startRatio.toFixed(2)} times \`node -e 0\` (${bareMs.toFixed(0)} ms).`,
);

const targets = {
  [`${NODE_LOAD} probes a second cost under 100 millicores`]: light.millicores < 100,
  "a check takes at most 1.15 times HAProxy's CPU": cpuRatio <= 1.15,
  [`${PEAK_LOAD} probes a second hold`]:
    peak.failures === 0 && peak.perSecond >= PEAK_LOAD * 0.98 && peak.lateP99Ms < 500,
  'the heap grows by less than 2 MiB': peak.heapGrowthMiB < 2,
  'sockets do not pile up': peak.sockets[1] < PEAK_LOAD / 2,
  'the command takes at most 1.35 times as long as bare Node': startRatio <= 1.35,
};
for (const [target, met] of Object.entries(targets)) {
  if (met) continue;
  console.log(`Missed: ${target}.`);
  process.exitCode = 1;
}
