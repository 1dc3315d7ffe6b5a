import { seconds } from '@podwright/testing';
import { describe, expect, it, vi } from 'vitest';
import { certificate, DAY_MS, folder, spdyHeaders, startServer, until } from '../server.test-kit';

const ROUTES = [
  ['/pods'],
  ['/healthz'],
  ['/metrics'],
  ['/metrics/probes'],
  ['/containerLogs/default/web/app'],
  ['/no/such/route'],
  ['/pods', spdyHeaders()],
  ['/exec/default/web/app?command=id&output=1', spdyHeaders()],
  ['/attach/default/web/app?output=1', spdyHeaders()],
  ['/portForward/default/web', spdyHeaders('portforward.k8s.io')],
  ['/exec/default/web/app?command=id&output=1', { Connection: 'Upgrade', Upgrade: 'websocket' }],
] as const;

const authority = certificate({ purpose: 'authority', commonName: 'ca' });
const bearer = (token: string) => ({ headers: { Authorization: `Bearer ${token}` } });

async function guarded({ allow = (_request): boolean => true, anonymous = false, ca = authority } = {}) {
  const reviewToken = vi.fn(async (token) => (token === 'good' ? { name: 'ann', groups: ['ops'] } : undefined));
  const reviewAccess = vi.fn(async (request) => allow(request));
  const server = await startServer({
    authentication: { clientCaFile: folder().write('ca.crt', ca.cert), reviewToken, anonymous },
    authorization: { reviewAccess },
    metrics: { '/metrics': () => 'a 1\n', '/metrics/probes': () => 'b 1\n' },
  });
  return { ...server, reviewToken, reviewAccess };
}

describe('every route', () => {
  it.each(ROUTES)('answers 401 to a stranger and 403 to a user without rights: %s %j', async (path, headers = {}) => {
    const { get } = await guarded({ allow: () => false });
    expect(await get(path, { headers })).toMatchObject({ status: 401, body: 'Unauthorized' });
    const known = await get(path, { headers: { ...headers, ...bearer('good').headers } });
    expect(known).toMatchObject({ status: 403, body: expect.stringMatching(/^Forbidden \(user=ann, verb=get/) });
  });
});

describe('authentication', () => {
  it("takes the user and groups from a certificate of the cluster's CA", async () => {
    const { get, reviewAccess } = await guarded();
    const client = certificate({ commonName: 'bob', organisations: ['a', 'b'], issuer: authority });
    expect((await get('/pods', client)).status).toBe(200);
    expect(reviewAccess.mock.calls[0][0].user).toEqual({ name: 'bob', groups: ['a', 'b', 'system:authenticated'] });
  });

  it('trusts a client CA that is an intermediate, and not its siblings', async () => {
    const [ours, theirs] = ['ours', 'theirs'].map((commonName) =>
      certificate({ purpose: 'authority', commonName, issuer: authority }),
    );
    const { get } = await guarded({ ca: ours });
    expect((await get('/pods', certificate({ issuer: ours }))).status).toBe(200);
    const cousin = certificate({ issuer: theirs });
    expect((await get('/pods', { key: cousin.key, cert: cousin.cert + theirs.cert + authority.cert })).status).toBe(
      401,
    );
  });

  it.each([
    [
      "another CA's certificate",
      () => certificate({ issuer: certificate({ purpose: 'authority', commonName: 'ca' }) }),
    ],
    ['an expired certificate', () => certificate({ issuer: authority, notAfter: Date.now() - 60_000 })],
    ["a server's certificate", () => certificate({ issuer: authority, purpose: 'server' })],
    ['a token that is not valid', () => bearer('bad')],
  ])('refuses %s, even where anonymous callers are let in', async (_, credentials) => {
    const { get } = await guarded({ anonymous: true });
    expect((await get('/pods', credentials())).status).toBe(401);
  });

  it('refuses a certificate that has expired since its handshake', async () => {
    const { get, clock } = await guarded();
    clock.jump(2 * DAY_MS);
    expect((await get('/pods', certificate({ issuer: authority }))).status).toBe(401);
  });

  it('takes no certificate when it has no client CA', async () => {
    const { get } = await startServer({ authentication: {} });
    expect((await get('/pods', certificate({ issuer: authority }))).status).toBe(401);
  });

  it('lets a caller with no credentials in as system:anonymous, when told to', async () => {
    const { get, reviewAccess } = await guarded({ anonymous: true });
    expect((await get('/pods')).status).toBe(200);
    expect(reviewAccess.mock.calls[0][0].user).toEqual({
      name: 'system:anonymous',
      groups: ['system:unauthenticated'],
    });
  });

  it('reviews a token once in two minutes, however many ask at once', async () => {
    const { get, clock, reviewToken } = await guarded();
    await Promise.all([1, 2, 3].map(() => get('/pods', bearer('good'))));
    await clock.advance(seconds(119));
    await get('/pods', bearer('good'));
    expect(reviewToken).toHaveBeenCalledTimes(1);
    await clock.advance(seconds(1));
    await get('/pods', bearer('good'));
    expect(reviewToken).toHaveBeenCalledTimes(2);
  });

  it('refuses a token that cannot be reviewed, and asks again the next time', async () => {
    const { get, reviewToken } = await guarded();
    reviewToken.mockRejectedValueOnce(new Error('down'));
    expect((await get('/pods', bearer('good'))).status).toBe(401);
    expect((await get('/pods', bearer('good'))).status).toBe(200);
  });
});

describe('authorization', () => {
  it.each([
    ['GET', '/pods', ['get pods', 'get proxy']],
    ['GET', '/healthz', ['get healthz', 'get proxy']],
    ['GET', '/metrics/probes', ['get metrics']],
    ['GET', '/stats/summary', ['get stats']],
    ['GET', '/containerLogs/default/web/app', ['get proxy']],
    ['POST', '/exec/default/web/app', ['create proxy']],
  ])('asks for the rights that the kubelet does: %s %s', async (method, path, rights) => {
    const { get, reviewAccess } = await guarded({ allow: () => false });
    await get(path, { method, ...bearer('good') });
    expect(reviewAccess.mock.calls.map(([{ verb, subresource }]) => `${verb} ${subresource}`)).toEqual(rights);
  });

  it('gives the right to read metrics no way to another route', async () => {
    const { get } = await guarded({ allow: ({ subresource }) => subresource === 'metrics' });
    expect((await get('/metrics', bearer('good'))).body).toBe('a 1\n');
    for (const path of ['/metrics/../pods', '/metrics/%2e%2e/pods'])
      expect((await get(path, bearer('good'))).status).toBe(404);
  });

  it.each([
    [true, 300],
    [false, 30],
  ])('keeps the answer %s for %i s', async (allowed, keptSeconds) => {
    const { get, clock, reviewAccess } = await guarded({ allow: () => allowed });
    for (const [wait, reviews] of [
      [0, 1],
      [keptSeconds - 1, 1],
      [1, 2],
    ]) {
      await clock.advance(seconds(wait));
      await get('/metrics', bearer('good'));
      expect(reviewAccess).toHaveBeenCalledTimes(reviews);
    }
  });

  it("never gives one user another's answer", async () => {
    const { get } = await guarded({ allow: ({ user }) => user.groups.includes('ops') });
    expect((await get('/metrics', bearer('good'))).status).toBe(200);
    expect((await get('/metrics', certificate({ commonName: 'ann', issuer: authority }))).status).toBe(403);
  });

  it('answers 500 when the review fails or hangs', async () => {
    const { get, clock, reviewAccess } = await guarded();
    reviewAccess.mockRejectedValueOnce(new Error('down')).mockReturnValueOnce(new Promise(() => {}));
    expect((await get('/metrics', bearer('good'))).status).toBe(500);
    const hung = get('/metrics', bearer('good'));
    await until(() => reviewAccess.mock.calls.length === 2);
    await clock.advance(seconds(10));
    expect((await hung).status).toBe(500);
  });
});
