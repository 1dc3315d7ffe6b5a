import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createManualClock } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { authority, startApiServer } from './api-server.test-kit';
import { createKubeClient } from './kube-client';
import { createScope } from './scope';

export const until = <T>(check: () => T) => vi.waitFor(check, { timeout: 20_000, interval: 1 });

export function testScope() {
  const clock = createManualClock();
  const warnings = [];
  const warn = (message, fields) => warnings.push(`${message} ${JSON.stringify(fields)}`);
  const log = { debug() {}, info() {}, warn, error: warn };
  const scope = createScope({ clock, log, signal: new AbortController().signal });
  onTestFinished(() => scope.end());
  return { ...scope, clock, warnings, advanceUntil: advancing(clock) };
}

/** Lets time pass, slowly enough for loopback to keep up, until `check` stops throwing. */
export const advancing =
  (clock) =>
  (check, stepMs = 20) =>
    until(async () => {
      await clock.advance(stepMs);
      check();
    });

/** A folder with a kubeconfig for this server, whose CA is in the file `ca.crt`. */
export function writeKubeconfig(server, { cluster = {}, user = {}, files = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'podwright-cluster-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const write = (name, content) => writeFileSync(join(folder, name), content, { mode: 0o700 });
  const config = {
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'test', user: 'node' } }],
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': 'ca.crt', ...cluster } }],
    users: [{ name: 'node', user }],
  };
  const all = { 'ca.crt': authority.cert, config: stringify(config), ...files };
  for (const [name, content] of Object.entries(all)) write(name, content);
  return { kubeconfig: join(folder, 'config'), folder, write };
}

export async function connect(serverOptions = {}, configOptions = {}) {
  const server = await startApiServer(serverOptions);
  const scope = testScope();
  const config = writeKubeconfig(server.url, configOptions);
  const api = await createKubeClient(config, scope);
  return { server, api, scope, ...scope, ...config };
}
