import { onAbort, PodwrightError, withDeadline, type RegisteredPlugin } from '@podwright/contracts';
import { statusOf, type Draft } from '@podwright/grpc-wire';
import type { StorageDeps } from '../deps';
import type { Calls, NodeCapability } from '../generated/csi';
import { createDriverPublisher } from './csi-node';

const CALL_TIMEOUT_MS = 120_000;

export interface Driver {
  can(capability: NodeCapability): boolean;
  /** With no signal, only the deadline or the agent's stop ends it: a call that is cancelled may still take effect. */
  call<Name extends keyof Calls>(
    name: Name,
    request: Draft<Calls[Name]['request']>,
    signal?: AbortSignal,
  ): Promise<Calls[Name]['response']>;
}

export interface Drivers {
  /** The driver stays until the signal aborts. */
  register(plugin: RegisteredPlugin, signal: AbortSignal): Promise<void>;
  find(name: string): Driver | undefined;
  /** Throws if it is not registered. */
  get(name: string): Driver;
}

export type CsiDeps = StorageDeps & { drivers: Drivers };

export const notRegistered = (name: string): string =>
  `driver name ${name} not found in the list of registered CSI drivers`;

const highestOf = (versions: string[]): string | undefined =>
  versions
    .flatMap((version) => /^v?(1(\.\d+)*)/.exec(version)?.[1] ?? [])
    .sort(compareVersions)
    .at(-1);
const compareVersions = (a: string, b: string): number => a.localeCompare(b, 'en', { numeric: true });

export function createDrivers({ host, machine, changes }: Omit<StorageDeps, 'layout' | 'users'>): Drivers {
  const drivers = new Map<string, Driver & { version: string }>();
  const publisher = createDriverPublisher(host);

  return {
    async register({ name, endpoint, versions }, signal) {
      const version = highestOf(versions);
      if (!version)
        throw new PodwrightError(
          'unsupported',
          `The CSI driver ${name} speaks no version 1.x, only [${versions.join(', ')}]`,
        );
      const client = await machine.connect(endpoint);
      const call: Driver['call'] = (method, request, until = host.signal) =>
        withDeadline(
          { clock: host.clock, ms: CALL_TIMEOUT_MS, signal: until, what: `${method} of the CSI driver ${name}` },
          (inner) => client.call(method, request as never, inner),
        );
      const capabilities = new Set<string | undefined>();
      const driver = { version, call, can: (capability: NodeCapability) => capabilities.has(capability) };
      onAbort(signal, () => {
        client.close();
        if (drivers.get(name) !== driver) return;
        drivers.delete(name);
        // A driver outlives the agent, and the next one registers it again.
        if (!host.signal.aborted) publisher.withdraw(name);
      });

      const [info, offered] = await Promise.all([
        call('NodeGetInfo', {}, signal),
        call('NodeGetCapabilities', {}, signal).catch((error: unknown) => {
          if (statusOf(error) !== 'UNIMPLEMENTED') throw error;
          return { capabilities: [] };
        }),
      ]);
      signal.throwIfAborted();
      if (!info.nodeId) throw new PodwrightError('invalid-argument', `The CSI driver ${name} gave no node ID`);
      const other = drivers.get(name)?.version;
      if (other && compareVersions(version, other) <= 0) {
        throw new PodwrightError('conflict', `The CSI driver ${name} is registered already, at version ${other}`);
      }
      for (const { rpc } of offered.capabilities) capabilities.add(rpc?.type);
      drivers.set(name, driver);
      await publisher.publish(name, info, signal);
      changes.notify();
    },
    find: (name) => drivers.get(name),
    get(name) {
      const driver = drivers.get(name);
      if (driver) return driver;
      throw new PodwrightError('unavailable', notRegistered(name));
    },
  };
}
