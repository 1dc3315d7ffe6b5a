import { spawn } from 'node:child_process';
import { Duplex, Readable } from 'node:stream';
import { hasCode, PodwrightError } from '@podwright/contracts';
import type { Deps } from '../deps';
import { execAndWait } from './exec';
import type { Frame } from './frames';
import { createProcess } from './process';

// Node cannot enter a network namespace, but a socket keeps the one that it was made in. This child connects from
// within the pod's, hands the socket back unread, and exits.
const DIAL_SCRIPT = `
const dial = (host, next) => {
  const socket = require('node:net').connect({ host, port: Number(process.argv[1]) }).pause();
  socket.on('connect', () => process.send('connected', socket, () => process.disconnect())).on('error', next);
};
dial('127.0.0.1', ({ message }) => dial('::1', () => process.send(message, () => process.disconnect())));`;

const FIND_RELAY = 'command -v socat || command -v nc || command -v bash';
const RELAY = `
command -v socat >/dev/null && exec socat -t 86400 - "TCP:127.0.0.1:$0"
command -v nc >/dev/null && exec nc 127.0.0.1 "$0"
exec bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" 4<&0 || exit; cat <&4 >&3 & cat <&3; kill $!' "$0"`;

/** Connects to a port on the pod's own loopback, which Docker has no call for. */
export async function dialPod(deps: Deps, sandboxId: string, port: number, signal: AbortSignal): Promise<Duplex> {
  if (!Number.isInteger(port) || port < 1 || port > 65535)
    throw new PodwrightError('invalid-argument', `${port} is not a port`);
  const { pid } = await deps.inventory.get(sandboxId, signal);
  const mayEnter = process.getuid?.() === 0 && (await deps.locality.isLocalProcess(pid, sandboxId));
  return (mayEnter && (await dialFromNamespace(pid, port, signal))) || dialFromContainer(deps, sandboxId, port, signal);
}

/** Resolves to nothing if the namespace cannot be entered. */
function dialFromNamespace(pid: number, port: number, signal: AbortSignal): Promise<Duplex | undefined> {
  return new Promise((resolve, reject) => {
    const words = [`--net=/proc/${pid}/ns/net`, process.execPath, '-e', DIAL_SCRIPT, String(port)];
    spawn('nsenter', words, { stdio: ['ignore', 'ignore', 'ignore', 'ipc'], env: { PATH: process.env.PATH }, signal })
      .on('message', (message: string, socket?: Duplex) => {
        if (!socket)
          reject(new PodwrightError('operation-failed', `Cannot connect to port ${port} in the pod: ${message}`));
        else if (signal.aborted) socket.destroy();
        else resolve(Object.assign(socket, { allowHalfOpen: true }));
      })
      .on('error', (error) =>
        hasCode(error, 'ENOENT') ? resolve(undefined) : reject((signal.reason as Error) ?? error),
      )
      .on('close', () => resolve(undefined));
  });
}

async function dialFromContainer(deps: Deps, sandboxId: string, port: number, signal: AbortSignal): Promise<Duplex> {
  const members = await deps.inventory.instancesIn(sandboxId, signal);
  for (const id of [...members.filter(({ running }) => running).map((member) => member.id), sandboxId]) {
    const found = await execAndWait(deps, id, ['sh', '-c', FIND_RELAY], { signal }).catch(() =>
      signal.throwIfAborted(),
    );
    if (found?.exitCode !== 0) continue;
    const relay = await createProcess(deps, { id, command: ['sh', '-c', RELAY, String(port)], stdin: true }, signal);
    const { input, output } = await relay.start();
    const readable = Readable.from(relayed(output, port), { objectMode: false });
    return Duplex.from({ readable, writable: input }).on('close', () => void relay.kill());
  }
  throw new PodwrightError(
    'unsupported',
    "Cannot reach the pod's loopback. That takes an agent that is root on Docker's own machine, with nsenter, or else a container in the pod with sh and one of socat, nc and bash.",
  );
}

async function* relayed(output: AsyncIterable<Frame>, port: number): AsyncGenerator<Buffer> {
  let stderr = '';
  let answered = false;
  for await (const { stream, data } of output) {
    answered ||= stream === 'stdout';
    if (stream === 'stdout') yield data;
    else stderr ||= data.toString().trim();
  }
  if (stderr && !answered)
    throw new PodwrightError('operation-failed', `Cannot connect to port ${port} in the pod: ${stderr}`);
}
