import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { systemClock } from '@podwright/contracts';
import packet from 'dns-packet';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { scratchFolder } from '../../stack.test-kit';
import { askTcp, tcpServer, udpClient, udpServer } from '../servers.test-kit';
import { connectToHelper } from './client';
import { helperProgram } from './program';

/** Runs the very text that the pod runs, on loopback. */
async function startHelper(answer = async () => undefined) {
  // Below the ports that the kernel hands out. The program exits if one is taken all the same.
  const [controlPort, dnsPort] = [randomInt(12_000, 16_000), randomInt(16_000, 20_000)];
  const resolvConf = `${scratchFolder()}/resolv.conf`;
  writeFileSync(resolvConf, 'search corp.test\n');
  const env = { POD_IP: '127.0.0.1', TOKEN: 'secret' };
  const child = spawn(process.execPath, ['-e', helperProgram({ controlPort, dnsPort, resolvConf })], {
    env,
    stdio: 'ignore',
  });
  const life = new AbortController();
  onTestFinished(() => (life.abort(), child.kill(), undefined));
  const options = {
    address: { host: '127.0.0.1', port: controlPort },
    token: 'secret',
    methods: { answer },
    clock: systemClock,
    signal: life.signal,
  };
  const connection = await vi.waitFor(() => (child.exitCode === 1 ? undefined : connectToHelper(options)), {
    timeout: 20_000,
    interval: 20,
  });
  return connection ? { ...connection, options, dnsPort } : startHelper(answer);
}

const serviceAddress = () => ({
  host: `127.${randomInt(100, 200)}.${randomInt(256)}.${randomInt(1, 255)}`,
  port: 11_080,
});

describe.skipIf(process.platform !== 'linux')("the helper's program", () => {
  it('relays TCP to the targets in turn, follows the table, and refuses when there is none', async () => {
    const [{ call, network }, a, b] = await Promise.all([startHelper(), tcpServer('a'), tcpServer('b')]);
    const address = serviceAddress();
    const forward = (targets, sticky = false) =>
      call('setForwards', [{ ...address, protocol: 'TCP', targets, sticky }]);
    const answers = async () => [await askTcp(address, '1'), await askTcp(address, '2')];
    expect(network).toMatchObject({ cidr: '127.0.0.1/8', searches: ['corp.test'] });

    await forward([a, b]);
    expect(await answers()).toEqual(['a1', 'b2']);
    await forward([a, b], true);
    expect((await answers()).join('')).toMatch(/^(\w)1\1/);
    await forward([b]);
    expect(await answers()).toEqual(['b1', 'b2']);
    await call('setForwards', []);
    await expect(askTcp(address)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  });

  it('keeps a UDP client with one target for as long as that is in the table', async () => {
    const [{ call }, a, b] = await Promise.all([startHelper(), udpServer('a'), udpServer('b')]);
    const address = serviceAddress();
    const ask = udpClient(address);
    await call('setForwards', [{ ...address, protocol: 'UDP', targets: [a, b], sticky: false }]);
    expect([await ask('1'), await ask('2')]).toEqual(['a1', 'a2']);
    await call('setForwards', [{ ...address, protocol: 'UDP', targets: [b], sticky: false }]);
    expect(await ask('3')).toBe('b3');
  });

  it('tunnels TCP and UDP, and only for the token', async () => {
    const [{ transport, options }, tcp, udp] = await Promise.all([startHelper(), tcpServer('t'), udpServer('u')]);
    const payload = 'x'.repeat(1 << 20);
    expect((await text(transport.connect(tcp).end(payload))) === `t${payload}`).toBe(true);
    const reply = await new Promise((resolve) => transport.openFlow(udp, resolve).send(Buffer.from('1')));
    expect(String(reply)).toBe('u1');

    await expect(connectToHelper({ ...options, token: 'other' })).rejects.toThrow('closed');
    for (const sent of ['null\n', '{\n', 'x'.repeat(2000)]) {
      const socket = connect(options.address).on('error', () => {});
      socket.resume().write(sent);
      await once(socket, 'close');
    }
    expect(await text(transport.connect(tcp).end())).toBe('t');
  });

  it('passes DNS queries to the run, over UDP and TCP', async () => {
    const { dnsPort } = await startHelper(async ({ base64, tcp }) => {
      const { id, questions } = packet.decode(Buffer.from(base64, 'base64'));
      const answers = tcp ? [{ type: 'A', name: questions[0].name, data: '192.0.2.7' }] : [];
      return packet
        .encode({ type: 'response', id, flags: tcp ? 0 : packet.TRUNCATED_RESPONSE, questions, answers })
        .toString('base64');
    });
    const resolver = new Resolver();
    resolver.setServers([`127.0.0.1:${dnsPort}`]);
    expect(await resolver.resolve4('web.test')).toEqual(['192.0.2.7']);
  });
});
