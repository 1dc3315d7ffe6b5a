import { connect, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { onAbort, withDeadline, type Address, type Clock } from '@podwright/contracts';
import type { Transport } from '../relay';
import type { Greeting, HelperMethods, HelperNetwork, RunMethods } from './program';
import { createRpc, type Call } from './rpc';

export interface Connection {
  network: HelperNetwork;
  call: Call<HelperMethods>;
  /** Reaches pods through the helper. */
  transport: Transport;
  closed: Promise<void>;
}

interface ConnectOptions {
  address: Address;
  token: string;
  methods: RunMethods;
  clock: Clock;
  /** Closes the connection. */
  signal: AbortSignal;
}

const CALL_TIMEOUT_MS = 10_000;

export async function connectToHelper({ address, token, methods, clock, signal }: ConnectOptions): Promise<Connection> {
  function open(target?: Greeting['target']): Socket {
    const socket = connect({ ...address, allowHalfOpen: true, noDelay: true }).on('error', () => {});
    socket.write(`${JSON.stringify({ token, target } satisfies Greeting)}\n`);
    return socket;
  }

  const control = open();
  const closed = new Promise<void>((resolve) => control.once('close', resolve));
  void closed.then(onAbort(signal, () => control.destroy()));
  const unbounded = createRpc<HelperMethods>(control, methods);
  const call: Call<HelperMethods> = (method, parameter) =>
    withDeadline({ clock, ms: CALL_TIMEOUT_MS, signal, what: "The helper's answer" }, () =>
      unbounded(method, parameter),
    );

  const transport: Transport = {
    connect: (target) => open({ ...target, protocol: 'TCP' }),
    openFlow(target, onReply) {
      const socket = open({ ...target, protocol: 'UDP' });
      createInterface({ input: socket })
        .on('line', (line) => onReply(Buffer.from(line, 'base64')))
        .on('error', () => {});
      return {
        // Datagrams may be lost, and must not pile up.
        send: (datagram) => void (socket.writableNeedDrain || socket.write(`${datagram.toString('base64')}\n`)),
        close: () => void socket.destroy(),
      };
    },
  };

  try {
    return { network: await call('describe', null), call, transport, closed };
  } catch (error) {
    control.destroy();
    throw error;
  }
}
