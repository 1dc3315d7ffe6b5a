import { mkdirSync, mkdtempSync, readFileSync, rmSync, watch, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { serve } from '@podwright/grpc-wire';
import { testHost } from '@podwright/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { generate } from '../../grpc-wire/scripts/generate';
import { schema } from './generated/registration';
import { pluginRegistration } from './plugin-registration';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, watch: vi.fn(fs.watch) };
});

function node() {
  const root = mkdtempSync(join(tmpdir(), 'registry-'));
  const host = testHost();
  onTestFinished(() => (host.stop(), rmSync(root, { recursive: true })));
  const directory = join(root, 'r');
  const plugin = pluginRegistration({ directory });
  const registration = plugin.provides[0].get();
  const registered = [];
  const accept = async (found, signal) => void registered.push({ ...found, signal });

  async function listen(path, info = {}) {
    const [socket, verdicts] = [join(directory, path), []];
    mkdirSync(dirname(socket), { recursive: true });
    const handlers = {
      GetInfo: () => ({ type: 'CSIPlugin', name: path, supportedVersions: ['1.0.0'], ...info }),
      NotifyRegistrationStatus: (verdict) => (verdicts.push(verdict), {}),
    };
    const server = await serve(schema, { socket, handlers });
    onTestFinished(() => server.close());
    return { socket, verdicts, close: server.close };
  }
  // A call that the clock overtakes times out, and is tried again.
  const until = (check) =>
    vi.waitFor(async () => (await host.clock.advance(25), check()), { timeout: 25_000, interval: 5 });
  return { host, directory, registration, registered, accept, listen, until, start: () => plugin.start(host) };
}

it('registers a socket that was there first, and one in a new folder, but not a hidden one', async () => {
  const { registration, registered, accept, listen, until, start } = node();
  const [early] = [await listen('early.sock'), await listen('.hidden.sock')];
  await start();
  registration.handle('CSIPlugin', accept);
  const late = await listen('a/b/late.sock', { endpoint: 'unix:///run/csi.sock' });
  await until(() =>
    expect([early, late].map(({ verdicts }) => verdicts.at(-1)?.pluginRegistered)).toEqual([true, true]),
  );
  const live = registered.filter(({ signal }) => !signal.aborted);
  expect(Object.fromEntries(live.map(({ name, endpoint }) => [name, endpoint]))).toEqual({
    'early.sock': early.socket,
    'a/b/late.sock': '/run/csi.sock',
  });
});

it('registers a socket on a node that has no inotify watches left', async () => {
  const { registration, registered, accept, listen, until, start } = node();
  watch.mockImplementation(() => {
    throw Object.assign(new Error('too many watches'), { code: 'ENOSPC' });
  });
  onTestFinished(() => void watch.mockReset());
  await listen('driver.sock');
  await start();
  registration.handle('CSIPlugin', accept);
  await until(() => expect(registered[0]?.name).toBe('driver.sock'));
});

it('deregisters a socket that is made anew before it registers it again, and one that goes', async () => {
  const { registration, registered, accept, listen, until, start } = node();
  await start();
  registration.handle('CSIPlugin', accept);
  const live = () => registered.filter(({ signal }) => !signal.aborted).map(({ name }) => name);
  const first = await listen('driver.sock', { name: 'first' });
  await until(() => expect(live()).toEqual(['first']));
  first.close();
  const second = await listen('driver.sock', { name: 'second' });
  await until(() => expect(live()).toEqual(['second']));
  second.close();
  await until(() => expect(live()).toEqual([]));
});

it('tells a plugin why it was refused, undoes the attempt, and tries again', async () => {
  const { registration, registered, accept, listen, until, start } = node();
  await start();
  registration.handle('CSIPlugin', async (found, signal) => {
    await accept(found, signal);
    if (registered.length === 1) throw new Error('version 0.3 is too old');
  });
  const { verdicts } = await listen('driver.sock');
  await until(() => expect(verdicts.at(-1)?.pluginRegistered).toBe(true));
  expect(verdicts[0]).toEqual({ pluginRegistered: false, error: 'version 0.3 is too old' });
  expect(registered[0].signal.aborted).toBe(true);
});

it('tells a plugin that nothing handles its type', async () => {
  const { listen, until, start } = node();
  await start();
  const { verdicts } = await listen('dra.sock', { type: 'DRAPlugin' });
  await until(() => expect(verdicts[0]?.error).toBe('This node takes no plugin of the type "DRAPlugin"'));
});

it('starts with a warning where it cannot make its folder', async () => {
  const { host, directory, start } = node();
  writeFileSync(directory, '');
  await start();
  expect(JSON.stringify(host.logged)).toContain('cannot register');
});

it('has a generated schema that is up to date', () => {
  const [[path, contents]] = Object.entries(generate(join(import.meta.dirname, '..')));
  expect(readFileSync(path, 'utf8')).toBe(contents);
});
