// HAProxy's health checker under the same load: a GET of each target once a second, on a fresh connection.
import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Figures, Load } from './load';

const SETTLE_MS = 2000;

export interface HaproxyRun extends Pick<Load, 'targets' | 'seconds' | 'ports'> {
  folder: string;
  /** How many requests the targets have answered so far. */
  answered(): Promise<number>;
}

export async function measureHaproxy(run: HaproxyRun): Promise<Partial<Figures>> {
  const { targets, seconds, ports, folder } = run;
  const config = [
    'global',
    ' nbthread 1',
    ' maxconn 16',
    'listen targets',
    ' mode http',
    ' bind unix@haproxy.sock',
    ...['connect', 'client', 'server', 'check'].map((name) => ` timeout ${name} 1s`),
    ' option httpchk GET /',
    ...Array.from({ length: targets }, (_, n) => ` server s${n} 127.0.0.1:${ports[n % ports.length]} check inter 1s`),
  ];
  writeFileSync(`${folder}/haproxy.cfg`, `${config.join('\n')}\n`);
  const haproxy = spawn('taskset', ['-c', '0', '/usr/sbin/haproxy', '-db', '-f', 'haproxy.cfg'], {
    cwd: folder,
    stdio: 'inherit',
  });
  const read = (file: string): string => readFileSync(`/proc/${haproxy.pid}/${file}`, 'utf8');
  const sample = async (): Promise<Record<'count' | 'cpuUs' | 'at', number>> => ({
    count: await run.answered(),
    cpuUs: parseInt(read('schedstat')) / 1000,
    at: performance.now(),
  });
  try {
    await sleep(SETTLE_MS);
    const before = await sample();
    await sleep(seconds * 1000);
    const after = await sample();
    const [count, cpuUs, elapsedMs] = [after.count - before.count, after.cpuUs - before.cpuUs, after.at - before.at];
    return {
      perSecond: (count * 1000) / elapsedMs,
      cpuPerProbeUs: cpuUs / count,
      millicores: cpuUs / elapsedMs,
      rssMiB: Number(/VmRSS:\s*(\d+)/.exec(read('status'))![1]) / 1024,
    };
  } finally {
    haproxy.kill('SIGKILL');
  }
}
