import { PodwrightError, type DirectStreams } from '@podwright/contracts';
import { WebSocketServer } from 'ws';
import { channelsOf, COMMAND_CHANNELS, runCommand, versionOf, type CommandSession } from '../command';
import { forward } from '../forward';
import type { CommandCall, PortForwardCall, StreamCall, Upgrade } from '../stream-call';
import { createChannels, type Channels } from './channels';

const PORT_FORWARD_PROTOCOLS = ['v4.channel.k8s.io', 'v4.base64.channel.k8s.io'];
const COMMAND_PROTOCOLS = ['v5.channel.k8s.io', ...PORT_FORWARD_PROTOCOLS, 'channel.k8s.io', 'base64.channel.k8s.io'];
/** The kubelet's limit. Some clients send a whole file as one message. */
const LONGEST_MESSAGE = 32 * 1024 * 1024;
/** Each port takes two channels, and a channel's number must fit one ASCII character in base64. */
const MOST_PORTS = 40;

export function serveWebSocket(streams: DirectStreams, call: StreamCall, exchange: Upgrade): void {
  const { request, upgrade, clock, signal } = exchange;
  const supported = call.kind === 'portForward' ? PORT_FORWARD_PROTOCOLS : COMMAND_PROTOCOLS;
  const offered = request.headers['sec-websocket-protocol']?.match(/[^,\s]+/g);
  // A caller who names no protocol gets the first one that there was.
  const protocol = offered ? offered.find((name) => supported.includes(name)) : '';
  if (protocol === undefined) {
    throw new PodwrightError('permission-denied', `unable to upgrade: this node speaks ${supported.join(', ')}`);
  }
  if (call.kind === 'portForward' && (call.ports.length === 0 || call.ports.length > MOST_PORTS)) {
    throw new PodwrightError('invalid-argument', `the query parameter "port" must name from 1 to ${MOST_PORTS} ports`);
  }

  const server = new WebSocketServer({ noServer: true, maxPayload: LONGEST_MESSAGE, handleProtocols: () => protocol });
  server.handleUpgrade(request, upgrade, Buffer.alloc(0), (socket) => {
    const channels = createChannels(socket, clock);
    const served =
      call.kind === 'portForward'
        ? forwardPorts(streams, call, channels)
        : runOverChannels(streams, call, channels, { version: versionOf(protocol), signal });
    void served.then(() => socket.close(1000));
  });
}

function runOverChannels(
  streams: DirectStreams,
  call: CommandCall,
  { open, send }: Channels,
  session: Omit<CommandSession, 'channels'>,
): Promise<void> {
  const names = channelsOf(call);
  const channels = Object.fromEntries(names.map((name) => [name, open(COMMAND_CHANNELS.indexOf(name))]));
  // Clients wait for an empty message on the first channel that they read.
  send(COMMAND_CHANNELS.indexOf(names.find((name) => name !== 'stdin')!), Buffer.alloc(0));
  return runCommand(streams, call, { ...session, channels });
}

/** One connection a port, on a data channel and an error channel. Both begin with the port's number. */
async function forwardPorts(
  streams: DirectStreams,
  { sandboxId, ports }: PortForwardCall,
  { open }: Channels,
): Promise<void> {
  await Promise.all(
    ports.map((port, index) => {
      const [data, error] = [open(2 * index), open(2 * index + 1)];
      for (const channel of [data, error]) channel.write(Buffer.of(port & 0xff, port >> 8));
      return forward(streams, { sandboxId, port, data, error });
    }),
  );
}
