import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { containersOf } from '@podwright/pod-model';
import { container, pod, testHost } from '@podwright/testing';
import { onTestFinished, vi } from 'vitest';
import { createPodSetup } from './create-pod-setup';

export const EVERYTHING = { mounts: true, podNetwork: true, securityContext: true, resourceLimits: true };
export const base64 = (text) => Buffer.from(text).toString('base64');
export const read = (...path) => readFileSync(join(...path), 'utf8');
/** For what follows a change in the background, on real files. */
export const soon = (check) => vi.waitFor(check, { timeout: 20_000, interval: 5 });

export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'pod-setup-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A pod whose one container mounts the volume `v` at `/v`. */
export function podWithVolume(source, { mount = {}, fields = {}, spec = {}, metadata = {} } = {}) {
  const app = container('app', { volumeMounts: [{ name: 'v', mountPath: '/v', ...mount }], ...fields });
  return pod({ volumes: [{ name: 'v', ...source }], containers: [app], ...spec }, metadata);
}

/** A cluster's objects, which a test changes. */
export function fakeObjects(clock) {
  const stored = new Map();
  const followers = new Set();
  const fake = {
    failure: undefined,
    serviceList: [],
    tokenRequests: [],
    followers,
    put(kind, name, fields) {
      stored.set(`${kind}/${name}`, fields && { metadata: { name }, ...fields });
      for (const follower of followers) if (follower.id === `${kind}/${name}`) follower.onChange();
    },
    async get(kind, name) {
      if (fake.failure) throw fake.failure;
      return stored.get(`${kind}/${name}`);
    },
    follow(kind, name, _pod, onChange, signal) {
      const follower = { id: `${kind}/${name}`, onChange };
      followers.add(follower);
      signal.addEventListener('abort', () => followers.delete(follower));
    },
    services: async () => fake.serviceList,
    async token(request) {
      if (fake.failure) throw fake.failure;
      const token = `token-${fake.tokenRequests.push(request)}`;
      return { token, expiresAt: clock.now() + request.expirationSeconds * 1000 };
    },
  };
  return fake;
}

/** A setup that mounts nothing, in a folder of the test's own. */
export function startSetup(options = {}, { runtime = {}, ...context } = {}) {
  const root = 'rootDirectory' in options ? options.rootDirectory : tempFolder();
  const host = testHost();
  const { clock, events, logged, stop } = host;
  const objects = fakeObjects(clock);
  const { signal } = new AbortController();
  onTestFinished(stop);
  const setup = createPodSetup(
    {
      ...host,
      runtime: { capabilities: EVERYTHING, images: {}, exec() {}, ...runtime },
      objects,
      volumeKinds: {},
      ...context,
    },
    { rootDirectory: root, canMount: false, resolvConf: '', clusterDns: ['10.96.0.10'], ...options },
  );

  async function configure(subject, { name = 'app', ...request } = {}) {
    await setup.prepare(subject, signal);
    const sandbox = await setup.sandboxConfig(subject, 0);
    const { container } = containersOf(subject).find((each) => each.container.name === name);
    const image = { id: 'sha256:1' };
    return setup.containerConfig({
      pod: subject,
      container,
      sandbox,
      podIps: ['10.0.0.7'],
      attempt: 0,
      image,
      signal,
      ...request,
    });
  }
  /** The host's side of what the container has at this path. */
  const mounted = async (subject, path = '/v', request = {}) =>
    (await configure(subject, request)).mounts.find(({ containerPath }) => containerPath === path)?.hostPath;

  return { setup, root, clock, objects, events, logged, signal, configure, mounted, stop };
}
