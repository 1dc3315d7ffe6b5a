import dgram from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { systemClock } from '@podwright/contracts';
import { expect, it, onTestFinished, vi } from 'vitest';
import { bindCheck } from '../checks/bind';
import { scratch, web } from '../peers.test-kit';
import { startAttempt } from '../scheduling/attempt';
import { createTicker } from '../scheduling/ticker';
import { createResolver } from './resolver';

/** A name server on loopback. It is silent about names that begin with `silent`, and about IPv6 for `deaf`. */
async function setUp(known, files = {}, options = {}) {
  const asked = [];
  const server = dgram.createSocket('udp4').on('message', (query, from) => {
    const question = query.subarray(12, query.indexOf(0, 12) + 5);
    const name = question
      .subarray(1, -5)
      .toString('latin1')
      .replace(/[^\w-]/g, '.');
    const isA = question.at(-3) === 1;
    if (isA) asked.push(name);
    if (name.startsWith('silent') || (name.startsWith('deaf') && !isA)) return;
    const answer = isA && known[name] ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, known[name]] : [];
    const head = [query[0], query[1], 0x81, known[name] ? 0x80 : 0x83, 0, 1, 0, answer.length && 1, 0, 0, 0, 0];
    server.send(Buffer.from([...head, ...question, ...answer]), from.port, from.address);
  });
  await once(server.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const etc = scratch();
  for (const [name, text] of Object.entries({ 'resolv.conf': 'search .', ...files })) {
    writeFileSync(`${etc}/${name}`, text);
  }
  const resolver = createResolver({ etc, servers: [`127.0.0.1:${server.address().port}`], ...options });
  const lookUp = async (name) => (await resolver(name).addresses).map(({ address }) => address);
  const attempt = (action, timeoutMs = 20_000) => {
    const check = bindCheck(action, { target: { addresses: [] }, timeoutMs, tls: {} });
    return new Promise((done) => startAttempt({ ticker: createTicker(systemClock), resolver }, check, done));
  };
  return { asked, resolver, lookUp, attempt };
}

it('reads the hosts file and localhost without asking DNS', async () => {
  const { lookUp, asked } = await setUp({}, { hosts: '# 127.0.0.9 db\r\n127.0.0.2\tDB alias # note\r\n::1 db\n' });
  expect(await lookUp('Db.')).toEqual(['127.0.0.2', '::1']);
  expect(await lookUp('alias')).toEqual(['127.0.0.2']);
  expect(await lookUp('localhost')).toEqual(['127.0.0.1', '::1']);
  expect(await lookUp('app.localhost')).toEqual(['127.0.0.1', '::1']);
  expect(asked).toEqual([]);
});

it.each([
  ['db', ['db.a.test', 'db.b.test']],
  ['db.b', ['db.b.a.test', 'db.b.b.test', 'db.b']],
  ['db.b.test', ['db.b.test']],
  ['db.b.', ['db.b']],
])('tries the search domains for %s as ndots says', async (name, expected) => {
  const conf = 'domain old.test\nsearch a.test b.test\noptions edns0 ndots:2\n';
  const { lookUp, asked } = await setUp({ 'db.b.test': 2, 'db.b': 2 }, { 'resolv.conf': conf });
  expect(await lookUp(name)).toEqual(['127.0.0.2']);
  expect([...new Set(asked)]).toEqual(expected);
});

it('answers for one name while many are unanswered', async () => {
  const { resolver, lookUp } = await setUp({ 'good.test': 1, 'deaf.test': 2 });
  const silent = Array.from({ length: 20 }, (_, index) => resolver(`silent${index}.test`));
  expect([await lookUp('good.test'), await lookUp('deaf.test')]).toEqual([['127.0.0.1'], ['127.0.0.2']]);
  silent.forEach(({ release }) => release());
  for (const { addresses } of silent) await expect(addresses).rejects.toMatchObject({ code: 'ECANCELLED' });
});

it('shares a lookup by name, until the last attempt releases it', async () => {
  const { resolver } = await setUp({});
  const [first, second] = [resolver('silent.test'), resolver('SILENT.test')];
  first.release();
  const third = resolver('silent.test');
  expect(new Set([first.addresses, second.addresses, third.addresses]).size).toBe(1);
  second.release();
  third.release();
  await expect(first.addresses).rejects.toMatchObject({ code: 'ECANCELLED' });
  const later = resolver('silent.test');
  expect(later.addresses).not.toBe(first.addresses);
  later.release();
});

it('probes by name, says that a name was not found, and cancels the lookup at the timeout', async () => {
  const { port } = await web();
  const { attempt, resolver } = await setUp({ 'shop.test': 1 });
  expect(await attempt({ httpGet: { host: 'shop.test', port } })).toMatchObject({ status: 'success' });
  expect(await attempt({ tcpSocket: { host: 'none.test', port } })).toMatchObject({
    status: 'failure',
    reason: 'dns',
    output: `dial tcp none.test:${port}: lookup: no such host`,
  });
  const shared = resolver('silent.test');
  expect(await attempt({ tcpSocket: { host: 'silent.test', port } }, 20)).toMatchObject({ reason: 'timeout' });
  shared.release();
  await expect(shared.addresses).rejects.toMatchObject({ code: 'ECANCELLED' });
});

it('leaves names to the system where it has other sources of them, if asked to', async () => {
  const lookup = vi.spyOn(process.getBuiltinModule('node:dns').promises, 'lookup');
  onTestFinished(() => lookup.mockRestore());
  lookup.mockResolvedValue([{ address: '127.0.0.7', family: 4 }]);
  const files = { 'nsswitch.conf': 'hosts: files mdns4_minimal [NOTFOUND=return] dns' };
  expect(await (await setUp({}, files, { honourNsswitch: true })).lookUp('a.local')).toEqual(['127.0.0.7']);
  expect(await (await setUp({ 'a.local': 3 }, files)).lookUp('a.local')).toEqual(['127.0.0.3']);
});
