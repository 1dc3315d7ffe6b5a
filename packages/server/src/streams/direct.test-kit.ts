import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { DirectStreams } from '@podwright/contracts';
import { onTestFinished } from 'vitest';
import { startServer } from '../server.test-kit';

export const EXEC = '/exec/default/web/app?command=cat&command=-n&input=1&output=1&error=1';

/** Copies its input to its output, says "done" on standard error, and exits with 3. */
export const cat: DirectStreams['exec'] = async (_id, _command, { stdin, stdout, stderr }) => {
  stdin!.pipe(stdout!, { end: false });
  await once(stdin!, 'end');
  stderr?.write('done');
  return 3;
};

export const EXIT_3 = {
  status: 'Failure',
  reason: 'NonZeroExitCode',
  details: { causes: [{ reason: 'ExitCode', message: '3' }] },
};

export const direct = (streams: Partial<DirectStreams>, options = {}) =>
  startServer({ runtime: { streams: { kind: 'direct', ...streams } as DirectStreams }, ...options });

/** Dials a TCP server of the test's own for port 80, and refuses any other. */
export async function dialling(serve): Promise<DirectStreams['dial']> {
  const server = createServer({ allowHalfOpen: true }, (socket) => serve(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return async (_sandboxId, port) => {
    if (port !== 80) throw new Error('connection refused');
    return connect({ host: '127.0.0.1', port: (server.address() as { port: number }).port, allowHalfOpen: true });
  };
}
