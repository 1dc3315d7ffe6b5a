import packet from 'dns-packet';
import { describe, expect, it } from 'vitest';
import { planOf, service } from '../stack.test-kit';
import { answerQuery } from './dns';

const endpoint = (ip, spec = {}) => ({ ip, pod: { metadata: {}, spec: { containers: [], ...spec } } });
const alias = (name, externalName) => service(name, { type: 'ExternalName', externalName });
const { services } = await planOf([
  service('web', { ports: [{ name: 'http', port: 80, targetPort: 8080 }] }),
  service('db', { clusterIP: 'None', ports: [{ name: 'sql', port: 1, targetPort: 5432 }] }),
  service('many', { clusterIP: 'None' }),
  service('empty', { clusterIP: 'None' }),
  alias('outer', 'example.test.'),
  alias('inner', 'web.default.svc.cluster.local'),
  alias('loop', 'loop.default.svc.cluster.local'),
]);
const ENDPOINTS = {
  db: [endpoint('10.0.0.2', { hostname: 'db-0', subdomain: 'db' }), endpoint('10.0.0.3')],
  many: Array.from({ length: 40 }, (_, index) => endpoint(`10.0.1.${index}`)),
};
const entries = services.map((each) => ({
  service: each,
  clusterIp: each.name === 'web' ? '10.0.200.1' : undefined,
  endpoints: ENDPOINTS[each.name] ?? [],
}));

async function upstream({ base64 }) {
  const { id, questions } = packet.decode(Buffer.from(base64, 'base64'));
  const answers = [{ type: 'A', name: questions[0].name, data: '192.0.2.1' }];
  return packet.encode({ type: 'response', id, questions, answers }).toString('base64');
}

async function lookUp(type, name, { tcp = false, askUpstream = upstream } = {}) {
  const base64 = packet
    .encode({ id: 7, questions: [{ type, name: name.replace('@', 'default.svc.cluster.local') }] })
    .toString('base64');
  return packet.decode(Buffer.from(await answerQuery({ base64, tcp }, { entries, askUpstream }), 'base64'));
}

describe('DNS', () => {
  it.each([
    ['A', 'web.@', ['10.0.200.1']],
    ['A', 'WeB.@', ['10.0.200.1']],
    ['AAAA', 'web.@', []],
    ['A', 'db.@', ['10.0.0.2', '10.0.0.3']],
    ['A', 'db-0.db.@', ['10.0.0.2']],
    ['A', '10-0-0-3.db.@', ['10.0.0.3']],
    ['A', '10-0-0-9.default.pod.cluster.local', ['10.0.0.9']],
    ['SRV', '_http._tcp.web.@', [{ port: 80, target: 'web.default.svc.cluster.local' }]],
    ['SRV', '_sql._tcp.db.@', [{ port: 5432, target: 'db-0.db.default.svc.cluster.local' }, { port: 5432 }]],
    ['PTR', '1.200.0.10.in-addr.arpa', ['web.default.svc.cluster.local']],
    ['A', 'outer.@', ['example.test', '192.0.2.1']],
    ['A', 'inner.@', ['web.default.svc.cluster.local', '10.0.200.1']],
    ['A', 'example.test', ['192.0.2.1']],
  ])('answers %s %s', async (type, name, data) => {
    const { id, rcode, answers } = await lookUp(type, name);
    expect([id, rcode, answers.map((answer) => answer.data)]).toMatchObject([7, 'NOERROR', data]);
  });

  it.each(['nobody.@', 'empty.@', 'example.test.@', 'web.shop.svc.cluster.local'])('has no %s', async (name) => {
    expect((await lookUp('A', name)).rcode).toBe('NXDOMAIN');
  });

  it('ends an alias that leads to itself, and tells of resolvers that are silent', async () => {
    expect((await lookUp('A', 'loop.@')).answers.length).toBeLessThan(10);
    expect((await lookUp('A', 'example.test', { askUpstream: async () => undefined })).rcode).toBe('SERVFAIL');
  });

  it('marks an answer that does not fit a datagram, and gives it whole over TCP', async () => {
    expect((await lookUp('A', 'many.@')).flag_tc).toBe(true);
    expect(await lookUp('A', 'many.@', { tcp: true })).toMatchObject({ flag_tc: false, answers: { length: 40 } });
  });
});
