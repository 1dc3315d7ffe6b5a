import { isDeepStrictEqual } from 'node:util';
import { messageOf, onAbort, PodwrightError, type Cancel, type PluginHost } from '@podwright/contracts';
import type { Client } from '@podwright/grpc-wire';
import { connect, type Device, type Endpoint } from './endpoint';
import type { Calls } from './generated/device-plugin';
import { nodeRecord, updateNodeRecord } from './records';
import { extendedResourcesOf } from './requests';

/** How long a resource keeps its capacity without its plugin. */
const GRACE_MS = 300_000;
const VERSION = 'v1beta1';
const RESOURCE_NAME = /^[a-z0-9]([a-z0-9.-]{0,242}[a-z0-9])?\/[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$/;
const RESERVED_NAME = /kubernetes\.io\/|^requests\./;

export interface Resource {
  /** `awaited`: its plugin has listed no devices since the agent started, or since it registered anew. */
  state: 'awaited' | 'ready' | 'lost';
  endpoint?: Endpoint;
  /** The healthy devices, by ID. None without the plugin. */
  healthy: Map<string, Device>;
  capacity: number;
  preStartRequired: boolean;
}

export interface Registration {
  resource: string;
  versions: string[];
  client: Client<Calls>;
  /** Ends the connection. */
  signal: AbortSignal;
}

/** The resources that device plugins have, or lately had. It keeps the node's report in step with them. */
export interface Inventory {
  readonly resources: ReadonlyMap<string, Readonly<Resource>>;
  /** Rejects with the reason to give the plugin. A later plugin for a resource replaces the earlier one. */
  register(registration: Registration): Promise<void>;
}

export function createInventory(host: PluginHost, onChange: () => void): Inventory {
  const { clock, log } = host;
  const resources = new Map<string, Resource>();
  const expiries = new Map<string, Cancel>();

  const isReportedByOther = (name: string): boolean => !resources.has(name) && name in host.nodeReport.get().capacity;

  function publish(): void {
    const each = <T>(pick: (resource: Resource) => T): Record<string, T> =>
      Object.fromEntries([...resources].map(([name, resource]) => [name, pick(resource)]));
    host.nodeReport.set({
      capacity: each(({ capacity }) => capacity),
      allocatable: each(({ healthy }) => healthy.size),
    });
    const remembered = each(({ capacity, preStartRequired }) => ({ capacity, preStartRequired }));
    if (!isDeepStrictEqual(remembered, nodeRecord(host).resources ?? {})) {
      void updateNodeRecord(host, { resources: remembered });
    }
    onChange();
  }

  function expireLater(name: string, resource: Resource): void {
    const expire = (): void => {
      resource.capacity = 0;
      // Were it forgotten, a pod that waits for its plugin would start with no devices.
      const isWanted = host.pods
        .list()
        .some(({ pod, stage }) => stage === 'active' && extendedResourcesOf(pod).has(name));
      if (isWanted) expireLater(name, resource);
      else resources.delete(name);
      publish();
    };
    expiries.set(name, clock.after(GRACE_MS, expire));
  }

  async function follow(name: string, resource: Resource, endpoint: Endpoint): Promise<void> {
    const isCurrent = (): boolean => resources.get(name) === resource && !host.signal.aborted;
    const error = await endpoint
      .watch((listed) => {
        if (!isCurrent()) return;
        const devices = new Map(listed.map((device) => [device.id, device]));
        resource.state = 'ready';
        resource.capacity = devices.size;
        resource.healthy = new Map([...devices].filter(([, { healthy }]) => healthy));
        publish();
      })
      .catch(messageOf);
    if (!isCurrent()) return;
    log.warn('A device plugin has gone, and its devices count as unhealthy', {
      resource: name,
      error: error ?? undefined,
    });
    Object.assign(resource, { state: 'lost', endpoint: undefined, healthy: new Map() });
    expireLater(name, resource);
    publish();
  }

  for (const [name, remembered] of Object.entries(nodeRecord(host).resources ?? {})) {
    if (isReportedByOther(name)) continue;
    const resource: Resource = { ...remembered, state: 'awaited', healthy: new Map() };
    resources.set(name, resource);
    expireLater(name, resource);
  }
  publish();
  onAbort(host.signal, () => expiries.forEach((cancel) => cancel()));

  return {
    resources,
    async register({ resource: name, versions, client, signal }) {
      if (!versions.includes(VERSION)) {
        throw new PodwrightError('unsupported', `This node speaks ${VERSION}, and the plugin "${versions.join(', ')}"`);
      }
      if (!RESOURCE_NAME.test(name) || RESERVED_NAME.test(name)) {
        const rule = 'the name of an extended resource, such as example.com/gpu';
        throw new PodwrightError('invalid-argument', `${JSON.stringify(name)} is not ${rule}`);
      }
      const endpoint = await connect(client, { resource: name, clock, signal });
      if (isReportedByOther(name)) {
        endpoint.close();
        throw new PodwrightError('conflict', `A plugin of the agent provides ${name} already`);
      }
      const { healthy = new Map<string, Device>(), capacity = 0, endpoint: replaced } = resources.get(name) ?? {};
      const { preStartRequired } = endpoint;
      const resource: Resource = { state: 'awaited', endpoint, healthy, capacity, preStartRequired };
      resources.set(name, resource);
      expiries.get(name)?.();
      replaced?.close();
      publish();
      log.info('A device plugin has registered', { resource: name });
      follow(name, resource, endpoint).catch((error: unknown) =>
        log.error('A device plugin could not be followed', { resource: name, error: messageOf(error) }),
      );
    },
  };
}
