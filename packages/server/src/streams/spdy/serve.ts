import { messageOf, onAbort, PodwrightError, type Cancel, type DirectStreams } from '@podwright/contracts';
import { switchProtocols } from '../../http';
import { finish, type Channel } from '../channel';
import { channelsOf, runCommand, versionOf, type CommandSession } from '../command';
import { forward } from '../forward';
import { parsePort, type CommandCall, type PortForwardCall, type StreamCall, type Upgrade } from '../stream-call';
import { runSession, type AcceptStream } from './session';

const COMMAND_PROTOCOLS = ['v4.channel.k8s.io', 'v3.channel.k8s.io', 'v2.channel.k8s.io', 'channel.k8s.io'];
const PORT_FORWARD_PROTOCOLS = ['portforward.k8s.io'];
/** How long a caller has to open the rest of the streams that belong together. */
const OPEN_TIMEOUT_MS = 30_000;

export function serveSpdy(streams: DirectStreams, call: StreamCall, exchange: Upgrade): void {
  const { upgrade: socket, clock } = exchange;
  const protocol = negotiate(exchange, call.kind === 'portForward' ? PORT_FORWARD_PROTOCOLS : COMMAND_PROTOCOLS);
  switchProtocols(socket, ['Connection', 'Upgrade', 'Upgrade', 'SPDY/3.1', 'X-Stream-Protocol-Version', protocol]);
  const accept =
    call.kind === 'portForward'
      ? acceptConnections(streams, call, exchange)
      : acceptCommand(streams, call, versionOf(protocol), exchange);
  // A caller who breaks the framing can be told nothing more.
  runSession(socket, clock, accept).catch(() => socket.destroy());
}

function negotiate({ request, response }: Upgrade, supported: string[]): string {
  const offered = request.headersDistinct['x-stream-protocol-version']?.join().match(/[^,\s]+/g);
  if (!offered)
    throw new PodwrightError('invalid-argument', 'unable to upgrade: X-Stream-Protocol-Version is required');
  const protocol = offered.find((name) => supported.includes(name));
  if (protocol) return protocol;
  response.setHeader('X-Accepted-Stream-Protocol-Versions', supported);
  throw new PodwrightError('permission-denied', `unable to upgrade: this node speaks ${supported.join(', ')}`);
}

/** The command begins once the caller has opened a stream for each of its channels. */
function acceptCommand(streams: DirectStreams, call: CommandCall, version: number, exchange: Upgrade): AcceptStream {
  const { upgrade: socket, clock, signal } = exchange;
  const wanted = channelsOf(call).filter((name) => name !== 'resize' || version >= 3);
  const channels: CommandSession['channels'] = {};
  const stopWaiting = clock.after(OPEN_TIMEOUT_MS, () => socket.destroy());
  onAbort(signal, stopWaiting);

  return (headers, channel) => {
    const name = wanted.find((candidate) => candidate === headers.get('streamtype'));
    if (!name || channels[name]) return false;
    channels[name] = channel;
    if (wanted.every((each) => channels[each])) {
      stopWaiting();
      void runCommand(streams, call, { channels, version, signal }).then(() => socket.end());
    }
    return true;
  };
}

/** Each forwarded connection is a `data` stream and an `error` stream with the same request ID. */
function acceptConnections(streams: DirectStreams, { sandboxId }: PortForwardCall, { clock }: Upgrade): AcceptStream {
  const halves = new Map<string, { type: string; channel: Channel; stopWaiting: Cancel }>();

  async function connect(port: string, data: Channel, error: Channel): Promise<void> {
    try {
      await forward(streams, { sandboxId, port: parsePort(port), data, error });
    } catch (cause) {
      await finish(error, messageOf(cause));
      data.destroy();
    }
  }

  return (headers, channel) => {
    const type = headers.get('streamtype');
    const id = headers.get('requestid');
    if (id === undefined || (type !== 'data' && type !== 'error')) return false;
    const other = halves.get(id);
    if (other?.type === type) return false;
    if (other) {
      other.stopWaiting();
      const [data, error] = type === 'data' ? [channel, other.channel] : [other.channel, channel];
      void connect(headers.get('port') ?? '', data, error);
      return true;
    }
    const cancel = clock.after(OPEN_TIMEOUT_MS, () => channel.destroy());
    const stopWaiting = (): void => {
      cancel();
      channel.off('close', stopWaiting);
      halves.delete(id);
    };
    halves.set(id, { type, channel: channel.once('close', stopWaiting), stopWaiting });
    return true;
  };
}
