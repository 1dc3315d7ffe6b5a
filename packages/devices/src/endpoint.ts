import {
  hasCode,
  onAbort,
  PodwrightError,
  sleep,
  withDeadline,
  type Clock,
  type ContainerDelta,
} from '@podwright/contracts';
import type { Client } from '@podwright/grpc-wire';
import { deltaOf } from './deltas';
import type { Calls } from './generated/device-plugin';
import type { DeviceRef } from './records';

const DIAL_TIMEOUT_MS = 10_000;
const REDIAL_MS = 100;
const PRE_START_TIMEOUT_MS = 30_000;
/** The kubelet sets no bound. This one keeps a plugin that hangs from holding up its resource's other pods for good. */
const ALLOCATE_TIMEOUT_MS = 120_000;

export interface Device extends DeviceRef {
  healthy: boolean;
}

/** The connection to one device plugin. */
export interface Endpoint {
  readonly preStartRequired: boolean;
  /** Calls back with each list of devices, and settles when the connection is over. */
  watch(onDevices: (devices: Device[]) => void): Promise<void>;
  /** Nothing if the plugin has no preference. It may name devices that were not offered. */
  preferred(
    offer: { available: string[]; mustInclude: string[]; size: number },
    signal: AbortSignal,
  ): Promise<string[]>;
  allocate(ids: string[], signal: AbortSignal): Promise<ContainerDelta>;
  preStart(ids: string[], signal: AbortSignal): Promise<void>;
  close(): void;
}

/** The connection lasts until `signal` aborts, at the longest. */
export async function connect(
  client: Client<Calls>,
  { resource, clock, signal: lifetime }: { resource: string; clock: Clock; signal: AbortSignal },
): Promise<Endpoint> {
  const closed = new AbortController();
  const unlisten = onAbort(lifetime, () => closed.abort());
  function close(): void {
    unlisten();
    closed.abort();
    client.close();
  }
  const inTime = <T>(ms: number, signal: AbortSignal, call: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    withDeadline({ clock, ms, signal, what: `The device plugin for ${resource}` }, call);

  const options = await inTime(DIAL_TIMEOUT_MS, closed.signal, async (signal) => {
    // A plugin may register a moment before it listens.
    for (; ; await sleep(clock, REDIAL_MS, signal)) {
      try {
        return await client.call('GetDevicePluginOptions', {}, signal);
      } catch (error) {
        if (!hasCode(error, 'unavailable')) throw error;
      }
    }
  }).catch((error: unknown) => {
    close();
    throw error;
  });

  return {
    preStartRequired: options.preStartRequired,
    close,
    watch: (onDevices) =>
      client
        .stream(
          'ListAndWatch',
          {},
          {
            signal: closed.signal,
            onMessage: ({ devices }) =>
              onDevices(
                devices.map(({ id, health, topology }) => ({
                  id,
                  healthy: health === 'Healthy',
                  numaNodes: topology?.nodes.map((node) => node.id) ?? [],
                })),
              ),
          },
        )
        .finally(close),
    async preferred({ available, mustInclude, size }, signal) {
      if (!options.getPreferredAllocationAvailable) return [];
      const containerRequests = [{ available, mustInclude, allocationSize: size }];
      const { containerResponses } = await inTime(ALLOCATE_TIMEOUT_MS, signal, (inner) =>
        client.call('GetPreferredAllocation', { containerRequests }, inner),
      );
      return containerResponses[0]?.ids ?? [];
    },
    async allocate(ids, signal) {
      const { containerResponses } = await inTime(ALLOCATE_TIMEOUT_MS, signal, (inner) =>
        client.call('Allocate', { containerRequests: [{ ids }] }, inner),
      );
      if (containerResponses[0]) return deltaOf(containerResponses[0]);
      throw new PodwrightError('operation-failed', `an empty answer from the device plugin for ${resource}`);
    },
    async preStart(ids, signal) {
      await inTime(PRE_START_TIMEOUT_MS, signal, (inner) => client.call('PreStartContainer', { ids }, inner));
    },
  };
}
