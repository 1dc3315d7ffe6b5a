import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, open, readdir, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { hasCode, messageOf, PodwrightError, type Plugin } from '@podwright/contracts';

const HOLDERS = 'podwright/lock';
const KUBELET_SOCKET = 'pod-resources/kubelet.sock';

/**
 * Refuses to start while another agent, or the kubelet, uses `rootDir`.
 *
 * Each agent listens on a socket of its own, and then looks for others that answer. The kernel closes a socket when its
 * process dies, so no lock is ever stale, and of two agents that start together at least one sees the other.
 */
export function rootDirLock({ rootDir }: { rootDir: string }): Plugin {
  let release: (() => Promise<void>) | undefined;
  async function lock(): Promise<void> {
    release ??= await acquire(rootDir).catch((cause: unknown) => {
      if (hasCode(cause, 'conflict')) throw cause;
      throw new PodwrightError(
        hasCode(cause, 'EACCES', 'EPERM') ? 'permission-denied' : 'operation-failed',
        `Cannot use ${rootDir}: ${messageOf(cause)}. Name a folder that this user can write with --root-dir.`,
        { cause },
      );
    });
  }
  return {
    name: 'root-dir-lock',
    guard: lock,
    // For a caller that runs no guards.
    start: lock,
    async stop() {
      const unlock = release;
      release = undefined;
      await unlock?.();
    },
  };
}

async function acquire(rootDir: string): Promise<() => Promise<void>> {
  await mkdir(rootDir, { recursive: true });
  await mkdir(join(rootDir, HOLDERS), { recursive: true, mode: 0o700 });
  const handle = await open(rootDir);
  // A socket's path holds about a hundred bytes, and the folder's own may be longer.
  const root = process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : rootDir;
  const own = `${process.pid}-${randomBytes(3).toString('hex')}`;
  const server = createServer((socket) => socket.destroy()).unref();
  const release = async (): Promise<void> => {
    await new Promise((resolve) => server.close(resolve));
    await handle.close();
  };
  const inUse = (by: string): Error =>
    new PodwrightError('conflict', `${rootDir} is in use by ${by}. Stop it first: a node has one agent.`);

  try {
    await once(server.listen(join(root, HOLDERS, own)), 'listening');
    for (const other of await readdir(join(root, HOLDERS))) {
      if (other === own) continue;
      if (await answers(join(root, HOLDERS, other))) throw inUse(`another agent (process ${parseInt(other)})`);
      await rm(join(root, HOLDERS, other), { force: true });
    }
    if (await answers(join(root, KUBELET_SOCKET))) throw inUse('a kubelet');
    return release;
  } catch (error) {
    await release();
    throw error;
  }
}

function answers(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path, () => {
      socket.destroy();
      resolve(true);
    });
    // A frozen listener's queue may be full.
    socket.on('error', (error) => resolve(hasCode(error, 'EAGAIN')));
  });
}
