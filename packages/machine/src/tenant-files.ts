import { spawn } from 'node:child_process';
import fs, { type BigIntStats } from 'node:fs';
import { promisify } from 'node:util';
import { PodwrightError } from '@podwright/contracts';
import { onTenantPath } from './tenant-paths';

export type FileStats = Pick<BigIntStats, 'dev' | 'ino' | 'mode' | 'size'>;

/** Calls of `node:fs`, made by the process `pid`. Descriptors and `/proc/self` are that process's. */
export interface Files {
  pid: number;
  lstat(path: string): Promise<FileStats>;
  fstat(descriptor: number): Promise<FileStats>;
  realpath(path: string): Promise<string>;
  readlink(path: string): Promise<string>;
  mkdir(path: string): Promise<void>;
  chmod(path: string, mode: number): Promise<void>;
  open(path: string, flags: number): Promise<number>;
  close(descriptor: number): Promise<void>;
}

type Method = Exclude<keyof Files, 'pid'>;
type Reply = { value?: unknown; error?: object };
type Call = (method: Method, args: unknown[]) => Promise<unknown>;

const HELPER_SCRIPT = `process.on('message', ([method, args]) => {
  try {
    process.send({ value: require('node:fs')[method + 'Sync'](...args) });
  } catch ({ message, code, syscall }) {
    process.send({ error: { message, code, syscall } });
  }
});`;

function filesOver(pid: number, call: Call): Files {
  const method =
    <T>(name: Method, ...last: unknown[]) =>
    (...args: unknown[]): Promise<T> =>
      call(name, [...args, ...last]) as Promise<T>;
  return {
    pid,
    lstat: method('lstat', { bigint: true }),
    fstat: method('fstat', { bigint: true }),
    realpath: method('realpath'),
    readlink: method('readlink'),
    mkdir: method('mkdir'),
    chmod: method('chmod'),
    open: method('open'),
    close: method('close'),
  };
}

/** The agent's own calls, for a folder on its own disk. */
export const localFiles: Files = filesOver(process.pid, (method, args) =>
  promisify(fs[method] as (...args: unknown[]) => void)(...(args as [])),
);

/**
 * Lends `work` a helper process for calls under `path`, where a program will not do because descriptors must stay open.
 * The helper is a second Node, which takes tens of milliseconds to start. It is killed when the work ends or aborts.
 */
export function withTenantFiles<T>(path: string, signal: AbortSignal, work: (files: Files) => Promise<T>): Promise<T> {
  return onTenantPath(path, signal, () => {
    const helper = spawn(process.execPath, ['-e', HELPER_SCRIPT], {
      cwd: '/',
      env: {},
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      serialization: 'advanced',
    });
    const ended = new Promise((resolve) => helper.once('exit', resolve).on('error', resolve));
    const lost = ended.then((): Reply => ({
      error: new PodwrightError('unavailable', `The helper for ${path} has ended`),
    }));
    const replies: ((reply: Reply) => void)[] = [];
    helper.on('message', (reply: object) => replies.shift()?.(reply));
    const call: Call = async (method, args) => {
      const reply = new Promise<Reply>((resolve) => replies.push(resolve));
      if (helper.connected) helper.send([method, args]);
      const outcome = await Promise.race([reply, lost]);
      if (!outcome.error) return outcome.value;
      throw outcome.error instanceof Error ? outcome.error : Object.assign(new Error(), outcome.error);
    };
    const kill = (): void => void helper.kill('SIGKILL');
    return {
      result: work(filesOver(helper.pid ?? 0, call)).finally(() => (kill(), ended)),
      kill,
      unref() {
        helper.unref();
        helper.channel?.unref();
      },
    };
  });
}
