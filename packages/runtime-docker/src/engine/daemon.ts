import { buffer } from 'node:stream/consumers';
import type { RuntimeInfo } from '@podwright/contracts';
import type { Engine } from './engine';
import { ignoring } from './errors';
import type { Handshake } from './handshake';
import { requestJson } from './json';

/** The answer to `GET /info`. */
export interface DaemonInfo {
  CDISpecDirs?: string[] | null;
  CgroupDriver?: string;
  CgroupVersion?: string;
  DockerRootDir?: string;
  KernelVersion?: string;
  OperatingSystem?: string;
  Runtimes?: Record<string, unknown>;
  SecurityOptions?: string[] | null;
}

/** What the daemon says of itself. */
export interface Daemon {
  /** Asked once for each connection, unless `fresh`, because it starts processes in the daemon. */
  info(signal: AbortSignal, options?: { fresh: boolean }): Promise<DaemonInfo>;
  checkHealth(signal: AbortSignal): Promise<RuntimeInfo>;
  /** Who makes the containers' cgroups. Nobody does for some rootless daemons. */
  cgroupDriver(signal: AbortSignal): Promise<'cgroupfs' | 'systemd' | undefined>;
  hasRecursiveReadOnly(signal: AbortSignal): Promise<boolean>;
}

function isAtLeast(version: string, leastMajor: number, leastMinor: number): boolean {
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  return major > leastMajor || (major === leastMajor && minor >= leastMinor);
}

function hasRecursiveReadOnly({ apiVersion }: Handshake, { KernelVersion = '' }: DaemonInfo): boolean {
  return isAtLeast(apiVersion, 1, 44) && isAtLeast(KernelVersion, 5, 12);
}

export function createDaemon(engine: Engine): Daemon {
  const answers = new WeakMap<Handshake, DaemonInfo>();

  const info: Daemon['info'] = async (signal, options) => {
    const handshake = await engine.handshake(signal);
    if (options?.fresh || !answers.has(handshake)) {
      answers.set(handshake, await requestJson<DaemonInfo>(engine, { method: 'GET', path: '/info' }, signal));
    }
    return answers.get(handshake)!;
  };

  return {
    info,
    async checkHealth(signal) {
      await buffer(await engine.open({ method: 'GET', path: '/_ping' }, signal));
      const handshake = await engine.handshake(signal);
      // A proxy in front of the socket may hide `/info`, and the daemon is healthy all the same.
      const details = await info(signal).catch(ignoring('not-found', 'permission-denied'));
      const handlers =
        details?.Runtimes &&
        ['', ...Object.keys(details.Runtimes).sort()].map((name) => ({
          name,
          recursiveReadOnlyMounts: hasRecursiveReadOnly(handshake, details),
          userNamespaces: false,
        }));
      return { name: 'docker', version: handshake.version, handlers };
    },
    async cgroupDriver(signal) {
      const { CgroupDriver } = await info(signal);
      return CgroupDriver === 'cgroupfs' || CgroupDriver === 'systemd' ? CgroupDriver : undefined;
    },
    hasRecursiveReadOnly: async (signal) => hasRecursiveReadOnly(await engine.handshake(signal), await info(signal)),
  };
}
