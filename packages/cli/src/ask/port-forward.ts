import { once } from 'node:events';
import { createServer, isIPv6, type AddressInfo, type Server, type Socket } from 'node:net';
import { hasCode, messageOf, PodwrightError } from '@podwright/contracts';
import { ask, toSessionInput, type SessionOutput } from '@podwright/control/client';
import { targetPortOf, type ServicePort } from '@podwright/stack';
import { EXIT, type Context } from '../context';
import type { ScopeFlags } from './find-pods';
import { findTarget, type Target } from './find-target';

export interface PortForwardFlags extends ScopeFlags {
  address: string;
}

export async function portForward(
  name: string,
  ports: string[],
  flags: PortForwardFlags,
  context: Context,
): Promise<number> {
  const { out, err } = context;
  const target = await findTarget(name, flags, context);
  const pairs = ports.map((text) => parsePorts(text, target));
  const servers: Server[] = [];
  let end!: (exitCode: number) => void;
  const ended = new Promise<number>((resolve) => (end = resolve));
  context.onInterrupt(() => end(EXIT.ok));

  function onError(error: unknown): void {
    // These say that the pod or its process has gone, so no later connection would do better.
    const isFinal = hasCode(error, 'not-found', 'ECONNREFUSED', 'ENOENT');
    err.print([isFinal ? `error: Lost the pod ${target.pod.metadata.name}.` : `warning: ${messageOf(error)}`]);
    if (isFinal) end(EXIT.failed);
  }

  try {
    for (const { local, remote } of pairs) {
      for (const host of flags.address.split(',').map((each) => (each === 'localhost' ? '127.0.0.1' : each))) {
        const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
          forward(client, target, remote).catch(onError);
        });
        servers.push(server);
        await once(server.listen({ host, port: local }), 'listening');
        const { port } = server.address() as AddressInfo;
        out.print([`Forwarding from ${isIPv6(host) ? `[${host}]` : host}:${port} -> ${remote}`]);
      }
    }
    return await ended;
  } finally {
    for (const server of servers) server.close();
  }
}

/** `REMOTE` is a port of the Service if one was named, and otherwise of the pod. It may be a name. */
function parsePorts(text: string, { pod, service }: Target): { local: number; remote: number } {
  const [, local, wanted = ''] = /^(?:(\d*):)?([a-z\d-]+)$/.exec(text) ?? [];
  const number = /^\d+$/.test(wanted) ? Number(wanted) : undefined;
  const port: ServicePort | undefined = service
    ? service.ports.find((each) => each.protocol === 'TCP' && (each.port === number || each.name === wanted))
    : { protocol: 'TCP', port: number ?? 0, targetPort: number ?? wanted };
  const remote = port && targetPortOf(port, pod);
  if (remote && remote <= 65535 && Number(local ?? 0) <= 65535) {
    return { local: local === undefined ? port.port || remote : Number(local), remote };
  }
  const owner = service ? `Service ${service.name}` : `pod ${pod.metadata.name}`;
  throw new PodwrightError('invalid-argument', `${text} is not [LOCAL:]REMOTE with a TCP port of ${owner}.`);
}

async function forward(client: Socket, { pod, peer }: Target, port: number): Promise<void> {
  const left = new AbortController();
  client.on('error', () => {}).on('close', () => left.abort());
  const options = { input: toSessionInput(client), signal: left.signal };
  try {
    for await (const message of ask<SessionOutput>(peer, { ask: 'dial', uid: pod.metadata.uid, port }, options)) {
      if ('stdout' in message && !client.write(Buffer.from(message.stdout, 'base64')))
        await once(client, 'drain', options);
    }
  } catch (error) {
    if (!left.signal.aborted) throw error;
  } finally {
    client.unpipe().end().resume();
  }
}
