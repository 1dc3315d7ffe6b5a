import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { testHost } from '@podwright/testing';
import { expect, it, onTestFinished } from 'vitest';
import { podResources } from './device-plugin.test-kit';
import { devices } from './devices';

const isGrpcLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes('grpc-js'));

it('listens without loading gRPC', async () => {
  const [rootDir, host] = [mkdtempSync(join(tmpdir(), 'devices-')), testHost()];
  onTestFinished(() => (host.stop(), rmSync(rootDir, { recursive: true })));
  await devices({ rootDir }).start(host);
  expect(isGrpcLoaded()).toBe(false);
  expect(await podResources(rootDir, 'List')).toEqual({ podResources: [] });
  expect(isGrpcLoaded()).toBe(true);
});
