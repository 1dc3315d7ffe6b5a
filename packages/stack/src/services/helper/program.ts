// The helper pod runs the text of `main`, so it may refer to nothing outside itself but types.
import type { Socket } from 'node:net';
import type { Address } from '@podwright/contracts';
import { startRelay, type Relay } from '../relay';
import type { Protocol } from '../service';
import { createRpc, type Call } from './rpc';

/** One port of one Service that has endpoints. */
export interface Forward extends Address {
  protocol: Protocol;
  targets: Address[];
  sticky: boolean;
}

export interface DnsMessage {
  base64: string;
  tcp: boolean;
}

export interface HelperNetwork {
  /** The helper's own address, with the length of its prefix. */
  cidr: string;
  gateway: string;
  searches: string[];
}

export type HelperMethods = {
  describe(nothing: null): HelperNetwork;
  /** Resolves to false if something else on the network has the address. */
  addAddress(address: string): Promise<boolean>;
  /** Replaces the table. A port that is not in it refuses connections. */
  setForwards(forwards: Forward[]): Promise<void>;
  /** Asks the resolvers that pods would have without the helper. */
  askUpstream(query: DnsMessage): Promise<string | undefined>;
};

export type RunMethods = {
  answer(query: DnsMessage): Promise<string | undefined>;
};

/** The first line of a connection. With a target it becomes a tunnel, in which a datagram is a line of base64. */
export interface Greeting {
  token: string;
  target?: Address & { protocol: Protocol };
}

export interface ProgramOptions {
  controlPort: number;
  dnsPort: number;
  resolvConf: string;
}

/** The helper's program, for `node -e`. It needs `POD_IP` and `TOKEN` in its environment. */
export function helperProgram(options: ProgramOptions): string {
  return `(${String(main)})(${JSON.stringify(options)}, ${String(startRelay)}, ${String(createRpc)})`;
}

/** It decides nothing: `run` tells it what to relay, and answers its DNS queries. */
async function main(options: ProgramOptions, relay: typeof startRelay, rpc: typeof createRpc): Promise<void> {
  const net = process.getBuiltinModule('node:net');
  const dgram = process.getBuiltinModule('node:dgram');
  const dns = process.getBuiltinModule('node:dns');
  const events = process.getBuiltinModule('node:events');
  const { readFileSync } = process.getBuiltinModule('node:fs');
  const { networkInterfaces } = process.getBuiltinModule('node:os');
  const { createInterface } = process.getBuiltinModule('node:readline');
  const { setTimeout: sleep } = process.getBuiltinModule('node:timers/promises');
  const { promisify } = process.getBuiltinModule('node:util');
  const execFile = promisify(process.getBuiltinModule('node:child_process').execFile);
  const ARP_WAIT_MS = 10;
  const UPSTREAM_TIMEOUT_MS = 2000;
  const IDLE_TIMEOUT_MS = 10_000;

  const { POD_IP: host, TOKEN: token } = process.env;
  const ignore = (): void => {};
  const rowsOf = (file: string): string[][] =>
    readFileSync(file, 'utf8')
      .split('\n')
      .map((line) => line.trim().split(/\s+/));
  const ownInterface = (): [string, { address: string; cidr: string | null }[]] =>
    Object.entries(networkInterfaces()).find(([, all]) => all?.some(({ address }) => address === host)) as never;
  const relays = new Map<string, { forward: Forward; relay: Relay }>();
  let call: Call<RunMethods> | undefined;

  /** Over TCP, each DNS message comes after its length. */
  const framed = (message: Buffer): Buffer => Buffer.concat([Buffer.of(message.length >> 8, message.length), message]);
  function onFrames(socket: Socket, onMessage: (message: Buffer) => void): void {
    let held = Buffer.alloc(0);
    socket.on('data', (chunk: Buffer) => {
      held = Buffer.concat([held, chunk]);
      while (held.length >= 2 && held.length >= 2 + held.readUInt16BE()) {
        onMessage(held.subarray(2, 2 + held.readUInt16BE()));
        held = held.subarray(2 + held.readUInt16BE());
      }
    });
  }

  async function exchange(server: string, query: Buffer, tcp: boolean): Promise<Buffer | undefined> {
    const socket = tcp ? net.connect(53, server) : dgram.createSocket(net.isIPv6(server) ? 'udp6' : 'udp4');
    const reply = await new Promise<Buffer | undefined>((resolve) => {
      setTimeout(() => resolve(undefined), UPSTREAM_TIMEOUT_MS);
      socket.on('error', () => resolve(undefined));
      if (socket instanceof net.Socket) {
        onFrames(socket, resolve);
        socket.write(framed(query));
      } else {
        socket.on('message', resolve).on('connect', () => socket.send(query));
        socket.connect(53, server);
      }
    });
    if (socket instanceof net.Socket) socket.destroy();
    else socket.close();
    return reply;
  }

  const methods: HelperMethods = {
    describe() {
      const route = rowsOf('/proc/net/route').find((row) => row[1] === '00000000');
      return {
        cidr: ownInterface()[1].find(({ address }) => address === host)!.cidr!,
        gateway: route ? Buffer.from(route[2]!, 'hex').reverse().join('.') : host!,
        searches:
          rowsOf(options.resolvConf)
            .findLast(([key]) => key === 'search')
            ?.slice(1) ?? [],
      };
    },
    async addAddress(address) {
      const [device, own] = ownInterface();
      if (own.some((each) => each.address === address)) return true;
      // Sending anything has the kernel ask who has the address.
      const probe = dgram.createSocket('udp4');
      await new Promise((resolve) => probe.send('', 9, address, resolve));
      await sleep(ARP_WAIT_MS);
      probe.close();
      if (rowsOf('/proc/net/arp').some((row) => row[0] === address && row[2] !== '0x0')) return false;
      await execFile('ip', ['address', 'add', `${address}/32`, 'dev', device]);
      return true;
    },
    async setForwards(forwards) {
      const wanted = new Map(forwards.map((each) => [`${each.host}:${each.port}/${each.protocol}`, each]));
      for (const [key, entry] of relays) {
        if (wanted.has(key)) entry.forward = wanted.get(key)!;
        else if (relays.delete(key)) entry.relay.close();
      }
      for (const [key, forward] of wanted) {
        if (relays.has(key)) continue;
        const route = (): Forward => relays.get(key)?.forward ?? forward;
        relays.set(key, { forward, relay: await relay({ ...forward, route }) });
      }
    },
    async askUpstream({ base64, tcp }) {
      for (const server of dns.getServers()) {
        const reply = await exchange(server, Buffer.from(base64, 'base64'), tcp);
        if (reply) return reply.toString('base64');
      }
      return undefined;
    },
  };

  function answer(query: Buffer, tcp: boolean, send: (reply: Buffer) => void): void {
    call?.('answer', { base64: query.toString('base64'), tcp })
      .then((reply) => reply && send(Buffer.from(reply, 'base64')))
      .catch(ignore);
  }

  function tunnel(socket: Socket, { protocol, ...target }: Address & { protocol: Protocol }): void {
    if (protocol === 'TCP') {
      const upstream = net.connect({ ...target, allowHalfOpen: true, noDelay: true });
      upstream.on('error', () => socket.end().resume());
      socket.on('error', () => upstream.destroy());
      socket.pipe(upstream).pipe(socket);
      return;
    }
    const upstream = dgram.createSocket('udp4', (reply) => socket.write(`${reply.toString('base64')}\n`));
    upstream.on('error', ignore);
    socket.on('end', () => socket.destroy()).on('close', () => upstream.close());
    createInterface({ input: socket })
      .on('line', (line) => socket.destroyed || upstream.send(Buffer.from(line, 'base64'), target.port, target.host))
      .on('error', ignore);
  }

  /** Other containers can reach this port too, so nothing is done before the token. */
  function accept(socket: Socket): void {
    let head = Buffer.alloc(0);
    const refuse = (): unknown => socket.destroy();
    const timer = setTimeout(refuse, IDLE_TIMEOUT_MS);
    socket.on('error', ignore).on('data', function greet(chunk: Buffer) {
      head = Buffer.concat([head, chunk]);
      const end = head.indexOf('\n');
      if (end === -1) return head.length > 1024 && refuse();
      let greeting: Greeting | undefined;
      try {
        greeting = JSON.parse(head.toString('utf8', 0, end)) as Greeting;
      } catch {
        // It is refused below.
      }
      if (!greeting || greeting.token !== token) return refuse();
      clearTimeout(timer);
      socket.off('data', greet).pause();
      socket.unshift(head.subarray(end + 1));
      return greeting.target ? tunnel(socket, greeting.target) : (call = rpc<RunMethods>(socket, methods));
    });
  }

  process.title = 'podwright-helper';
  process.on('SIGTERM', () => process.exit(0));
  const udp = dgram.createSocket('udp4', (query, client) =>
    answer(query, false, (reply) => udp.send(reply, client.port, client.address, ignore)),
  );
  const tcp = net.createServer((socket) => {
    socket.on('error', ignore).setTimeout(IDLE_TIMEOUT_MS, () => socket.destroy());
    onFrames(socket, (query) => answer(query, true, (reply) => socket.write(framed(reply))));
  });
  await events.once(udp.bind(options.dnsPort, host), 'listening');
  await events.once(tcp.listen(options.dnsPort, host), 'listening');
  net.createServer({ allowHalfOpen: true, noDelay: true }, accept).listen(options.controlPort, host);
}
