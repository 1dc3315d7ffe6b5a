// npm run bench:prober [-- --seconds 60 --step-seconds 10 --max-targets 20000]
// Prints Markdown, and exits 1 if the prober misses a target.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { build } from 'tsup';
import type { Figures, Load } from './prober/load';

const OUT = '.cache/bench-prober';
const NODE_LOAD = 220;
const HELD_LOAD = 2000;
const STEP = 1000;
const CONTENDERS = ['prober', 'node:http'] as const;

const { values: flags } = parseArgs({
  options: {
    seconds: { type: 'string', default: '60' },
    'step-seconds': { type: 'string', default: '10' },
    'max-targets': { type: 'string', default: '20000' },
  },
});
const [seconds, stepSeconds, maxTargets] = [+flags.seconds, +flags['step-seconds'], +flags['max-targets']];
if (!(seconds > 0 && stepSeconds > 0 && maxTargets > 0)) throw new Error('Each flag takes a number above 0');

// Bundled as it is shipped: a loader that compiles on the fly would add its own cost to every closure.
await build({
  config: false,
  entry: {
    load: 'tools/bench/prober/load.ts',
    server: 'tools/bench/prober/server.ts',
    bin: 'packages/prober/src/command/bin.ts',
  },
  outDir: OUT,
  format: 'esm',
  target: 'node20',
  noExternal: [/^@podwright\//],
  removeNodeProtocol: false,
  minify: true,
  clean: true,
  silent: true,
});

const server = spawn(process.execPath, [`${OUT}/server.js`], { stdio: ['pipe', 'pipe', 'inherit'] });
const ports = JSON.parse(String(await once(server.stdout, 'data'))) as number[];
const node = (...args: string[]): string => execFileSync(process.execPath, args, { encoding: 'utf8' });
const row = (...cells: (string | number)[]): void => console.log(`| ${cells.join(' | ')} |`);

/** A load holds if no probe fails, 98% of those that are due are made, and 99% begin within half a period. */
function measure(load: Omit<Load, 'ports'>): Figures & { holds: boolean } {
  const got = JSON.parse(node('--expose-gc', `${OUT}/load.js`, JSON.stringify({ ...load, ports }))) as Figures;
  const holds = got.failures === 0 && got.perSecond >= load.targets * 0.98 && got.lateP99Ms < 500;
  row(
    load.contender,
    load.targets,
    load.seconds,
    got.perSecond.toFixed(0),
    got.failures,
    got.lateP99Ms.toFixed(0),
    got.cpuPerProbeUs.toFixed(0),
    got.millicores.toFixed(0),
    got.rssMiB.toFixed(0),
    got.heapGrowthMiB.toFixed(1),
    got.sockets.join(', '),
    holds ? 'yes' : 'no',
  );
  return { ...got, holds };
}

function highestRate(contender: Load['contender'], held: number): number {
  const next = held + STEP;
  const holds = next <= maxTargets && measure({ contender, targets: next, seconds: stepSeconds }).holds;
  return holds ? highestRate(contender, next) : held;
}

/** The median of each command's times. They take turns, so that all see the same machine. */
function startMs(...commands: string[][]): number[] {
  const rounds = Array.from({ length: 21 }, () =>
    commands.map((args) => {
      const began = performance.now();
      node(...args);
      return performance.now() - began;
    }),
  );
  return commands.map((_, index) => rounds.map((round) => round[index]!).sort((a, b) => a - b)[10]!);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
// prettier-ignore
const columns = [
  'Client', 'Targets', 'Seconds', 'Probes/s', 'Failures', 'p99 late, ms', 'CPU/probe, µs', 'Millicores', 'RSS, MiB',
  'Heap growth, MiB', 'Most sockets seen, by half', 'Holds',
];
row(...columns);
row(...columns.map(() => '---'));
const [light] = CONTENDERS.map((contender) => measure({ contender, targets: NODE_LOAD, seconds: seconds / 2 }));
const held = CONTENDERS.map((contender) => measure({ contender, targets: HELD_LOAD, seconds }));
const highest = CONTENDERS.map((name, index) => `${name} ${highestRate(name, held[index]!.holds ? HELD_LOAD : 0)}`);
const [bareMs = 0, probeMs = 0] = startMs(['-e', '0'], [`${OUT}/bin.js`, `tcp://127.0.0.1:${ports[0]}`]);
server.stdin.end();

console.log(`\nHighest rate that holds, in steps of ${STEP} up to ${maxTargets} a second: ${highest.join(', ')}.`);
console.log(`One TCP probe from a shell: ${probeMs.toFixed(0)} ms, against ${bareMs.toFixed(0)} ms for \`node -e 0\`.`);

const targets = {
  [`${NODE_LOAD} probes a second cost under 100 millicores`]: light!.millicores < 100,
  [`${HELD_LOAD} targets hold`]: held[0]!.holds,
  'the heap grows by less than 2 MiB': held[0]!.heapGrowthMiB < 2,
  'sockets do not pile up': held[0]!.sockets[1] < HELD_LOAD / 2,
  'the command takes at most twice as long as bare Node': probeMs <= 2 * bareMs,
};
for (const [target, met] of Object.entries(targets)) {
  if (met) continue;
  console.log(`Missed: ${target}.`);
  process.exitCode = 1;
}
