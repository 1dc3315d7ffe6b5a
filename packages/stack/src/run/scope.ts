import { createHash } from 'node:crypto';
import { readFile, readlink } from 'node:fs/promises';
import { hostname } from 'node:os';
import { hasCode, type RunScope } from '@podwright/contracts';

/** What a process ID means here. Each is empty where the system does not say. */
export interface ProcessScope {
  machine: string;
  boot: string;
  namespaces: string;
}

const read = (path: string): Promise<string> => readFile(path, 'utf8').catch(() => '');
const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 10);
const RUN_ID = /^([\da-f]{10})-([\da-f]{10})-([\da-f]{10})-([1-9]\d{0,8})-(\d+)$/;

async function readProcessScope(): Promise<ProcessScope> {
  const namespaces = ['pid', 'time'].map((kind) => readlink(`/proc/self/ns/${kind}`).catch(() => ''));
  return {
    machine: `${hostname()} ${await read('/etc/machine-id')}`,
    boot: await read('/proc/sys/kernel/random/boot_id'),
    namespaces: (await Promise.all(namespaces)).join(),
  };
}

async function statOf(pid: number): Promise<{ state?: string; startedAt?: string }> {
  const stat = await read(`/proc/${pid}/stat`);
  // The name comes second, in parentheses, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { state: fields[0], startedAt: fields[19] };
}

async function hasDied(pid: number, startedAt: string): Promise<boolean> {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (hasCode(error, 'ESRCH')) return true;
  }
  const now = await statOf(pid);
  return now.state === 'Z' || (now.startedAt !== undefined && now.startedAt !== startedAt);
}

/**
 * A run's ID names its process: the machine, the boot, the namespaces, the ID and the start time. A run counts as
 * abandoned only on proof. One from another machine or PID namespace, which may share this daemon, never does.
 */
export async function createRunScope(options: { pid?: number; where?: ProcessScope } = {}): Promise<RunScope> {
  const { pid = process.pid, where = await readProcessScope() } = options;
  const [machine, boot, namespaces] = [where.machine, where.boot, where.namespaces].map(digest);
  const unknownBoot = digest('');
  return {
    id: [machine, boot, namespaces, pid, (await statOf(pid)).startedAt ?? Date.now()].join('-'),
    async isAbandoned(id) {
      const [, itsMachine, itsBoot, itsNamespaces, itsPid, itsStart] = RUN_ID.exec(id) ?? [];
      if (itsMachine !== machine) return false;
      if (itsBoot !== boot) return itsBoot !== unknownBoot && boot !== unknownBoot;
      return itsNamespaces === namespaces && hasDied(Number(itsPid), itsStart!);
    },
  };
}
