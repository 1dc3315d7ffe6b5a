// Races Podwright against the Go kubelet, each in a fresh lab, and prints the ratios.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { drawChart } from './chart';
import { summarize, toTable, type Contender, type Measured, type Run } from './figures';

const { values: options } = parseArgs({
  options: {
    runs: { type: 'string', default: '1' },
    pods: { type: 'string', default: '110' },
    rounds: { type: 'string', default: '12' },
    docker: { type: 'boolean', default: false },
    only: { type: 'string' },
    chart: { type: 'string' },
  },
});

const RACES = {
  pods: ['e2e/bench/race.ts', '--rounds', options.rounds],
  node: ['e2e/bench/race-node.ts', '--rounds', String(Math.ceil(Number(options.rounds) / 2))],
};
const BARE = ['e2e/bench/bare-runtime.ts', '--rounds', options.rounds];
const races = Object.entries(RACES).flatMap(([name, race]) => (name === (options.only ?? name) ? [race] : []));
if (races.length === 0) throw new Error(`--only takes ${Object.keys(RACES).join(' or ')}`);

function measure(who: Contender, race: string[]): Measured {
  const command = [process.execPath, '--import', 'tsx', ...race, '--pods', options.pods];
  const output = execFileSync('tools/lab', [...(who === 'docker' ? ['--docker'] : []), '--', ...command], {
    env: { ...process.env, E2E_AGENT: who === 'kubelet' ? 'kubelet' : 'podwright' },
    stdio: ['ignore', 'pipe', 'inherit'],
    encoding: 'utf8',
  });
  console.error(`${who}: ${output.trim()}`);
  return JSON.parse(output) as Measured;
}

const contenders: Contender[] = ['kubelet', 'cri', 'bare', ...(options.docker ? (['docker'] as const) : [])];
function racesOf(who: Contender): string[][] {
  if (who === 'kubelet' || who === 'cri') return races;
  return races.includes(RACES.pods) ? [who === 'bare' ? BARE : RACES.pods] : [];
}
const runs = Array.from({ length: Number(options.runs) }, (): Run =>
  Object.fromEntries(
    contenders.map((who) => [
      who,
      Object.fromEntries(racesOf(who).flatMap((race) => Object.entries(measure(who, race)))),
    ]),
  ),
);
const rows = summarize(runs);
console.log(toTable(rows));
if (options.chart) writeFileSync(options.chart, drawChart(rows));
