import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { tempFolder } from '../daemon.test-kit';
import { chooseSocket, findEndpoint, parseEndpoint } from './endpoint';
import { toCodedError } from './errors';
import { negotiate } from './handshake';
import { isOutOfReach } from './locality';

function home(files) {
  const HOME = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    const file = join(HOME, '.docker', name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  }
  return { HOME };
}
const idOf = (name) => createHash('sha256').update(name).digest('hex');
const context = (name, Host) => ({ [`contexts/meta/${idOf(name)}/meta.json`]: { Endpoints: { docker: { Host } } } });

describe('finding the daemon', () => {
  it('prefers the option, then DOCKER_HOST, then DOCKER_CONTEXT, then the current context', async () => {
    const env = home({
      'config.json': { currentContext: 'a' },
      ...context('a', 'unix:///a'),
      ...context('b', 'unix:///b'),
    });
    const all = { ...env, DOCKER_CONTEXT: 'b', DOCKER_HOST: 'unix:///host' };
    const found = await Promise.all([
      findEndpoint('/given', all),
      findEndpoint(undefined, all),
      findEndpoint(undefined, { ...all, DOCKER_HOST: '' }),
      findEndpoint(undefined, env),
    ]);
    expect(found.map(({ address }) => address.path)).toEqual(['/given', '/host', '/b', '/a']);
  });

  it('reads the TLS variables', async () => {
    const env = { ...home({ 'ca.pem': 'CA', 'other/cert.pem': 'CERT' }), DOCKER_HOST: 'tcp://[::1]' };
    expect(await findEndpoint(undefined, env)).toEqual({ url: 'tcp://[::1]', address: { host: '::1', port: 2375 } });
    expect(await findEndpoint(undefined, { ...env, DOCKER_TLS_VERIFY: '1' })).toMatchObject({
      address: { port: 2376 },
      tls: { ca: 'CA', rejectUnauthorized: true },
    });
    const unverified = { ...env, DOCKER_TLS: '1', DOCKER_CERT_PATH: join(env.HOME, '.docker/other') };
    expect((await findEndpoint(undefined, unverified)).tls).toEqual({ cert: 'CERT', rejectUnauthorized: false });
  });

  it("reads a context's own certificates", async () => {
    const env = home({ ...context('far', 'tcp://localhost:9'), [`contexts/tls/${idOf('far')}/docker/ca.pem`]: 'CA' });
    expect((await findEndpoint(undefined, { ...env, DOCKER_CONTEXT: 'far' })).tls).toEqual({
      ca: 'CA',
      rejectUnauthorized: true,
    });
  });

  it("falls back on a user's own socket where the machine has none", () => {
    const own = join(home({ 'docker.sock': '' }).HOME, '.docker/docker.sock');
    expect(chooseSocket([`${own}.absent`, own])).toBe(own);
    expect(chooseSocket([`${own}.1`, `${own}.2`])).toBe(`${own}.1`);
  });

  it.each([
    [{ 'config.json': { currentContext: 'gone' } }, /no Docker context "gone"/],
    [{ 'config.json': '{"auths": hunter2' }, /config\.json is not valid JSON\. Fix it or remove it\.$/],
    [{ 'config.json': { currentContext: 'a' }, ...context('a', 'ssh://me@box') }, /cannot use .*ssh:/],
  ])('says what is wrong with %j', async (files, message) => {
    await expect(findEndpoint(undefined, home(files))).rejects.toThrow(message);
  });

  it('makes an endpoint or a coded error of any text', () => {
    const url = fc.tuple(fc.constantFrom('', 'tcp://', 'unix://'), fc.string()).map((parts) => parts.join(''));
    const property = fc.property(url, (text) => {
      let address;
      try {
        address = parseEndpoint(text).address;
      } catch (error) {
        return void expect(error.code).toBe('invalid-config');
      }
      expect(address.path || address.host).toBeTruthy();
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('says how to get the use of a denied socket', () => {
    expect(toCodedError(Object.assign(new Error('connect'), { code: 'EACCES' }), 'unix:///d.sock')).toMatchObject({
      code: 'permission-denied',
      message: expect.stringMatching(/unix:\/\/\/d\.sock.*usermod -aG docker/),
    });
  });
});

it.each([
  ['1.41', '1.12', 'v1.41'],
  ['1.52', '1.44', 'v1.47'],
  ['1.60', '1.50', 'v1.50'],
])('speaks to a daemon of API %s, back to %s, in %s', (ApiVersion, MinAPIVersion, chosen) => {
  expect(negotiate({ ApiVersion, MinAPIVersion })).toBe(chosen);
});

it('refuses an Engine before 20.10, and Windows containers', () => {
  expect(() => negotiate({ Version: '19.03.15', ApiVersion: '1.40' })).toThrow('19.03.15 (API 1.40) is too old');
  expect(() => negotiate({ ApiVersion: '1.47', Os: 'windows' })).toThrow('Linux');
});

it.each([
  [{ OperatingSystem: 'Debian', SecurityOptions: null }, false],
  [{ OperatingSystem: 'Docker Desktop' }, true],
  [{ SecurityOptions: ['name=seccomp,profile=builtin', 'name=rootless'] }, true],
  [{ KernelVersion: '6.8.0-of-a-virtual-machine' }, true],
])('with %j, containers are out of reach: %s', (info, expected) => {
  expect(isOutOfReach({ KernelVersion: '6.1.0', ...info }, '6.1.0')).toBe(expected);
});
