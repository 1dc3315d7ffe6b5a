import { readdir, readFile, stat } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { DEFAULT_ENDPOINT, socketOf } from './endpoint';

function flag(args: string[], name: string): string | undefined {
  const index = args.findLastIndex((arg) => arg === name || arg.startsWith(`${name}=`));
  if (index === -1) return undefined;
  return args[index] === name ? args[index + 1] : args[index]!.slice(name.length + 1);
}

async function isKubeletOn(socket: string, processFolder: string): Promise<boolean> {
  if ((await readFile(join(processFolder, 'comm'), 'utf8')) !== 'kubelet\n') return false;
  // Its paths are read as it sees them, since a kubelet in a container has sockets of its own under the same names.
  const seenByIt = (path: string): string => `${processFolder}/${isAbsolute(path) ? 'root' : 'cwd'}/${path}`;
  const args = (await readFile(join(processFolder, 'cmdline'), 'utf8')).split('\0');
  const configFile = flag(args, '--config');
  const config = configFile ? await readFile(seenByIt(configFile), 'utf8') : '';
  const configured = /^[^#\n]*containerRuntimeEndpoint"?:[ \t]*["']?([^\s"',}]+)/m.exec(config)?.[1];
  const endpoint = flag(args, '--container-runtime-endpoint') ?? configured ?? DEFAULT_ENDPOINT;
  const [its, ours] = await Promise.all([stat(seenByIt(socketOf(endpoint))), stat(socket)]);
  return its.dev === ours.dev && its.ino === ours.ino;
}

/** The process ID of a kubelet that is set to use this socket. One that has no pods yet leaves no other trace. */
export async function findKubelet(socket: string, proc = '/proc'): Promise<string | undefined> {
  const ids = (await readdir(proc).catch(() => [])).filter((name) => /^\d+$/.test(name));
  for (const id of ids) {
    // A process may end, or be another user's, while it is looked at.
    if (await isKubeletOn(socket, join(proc, id)).catch(() => false)) return id;
  }
  return undefined;
}
