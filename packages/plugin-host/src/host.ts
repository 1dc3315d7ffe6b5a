import {
  messageOf,
  type Log,
  type NodeReporter,
  type Plugin,
  type PluginHost,
  type Pod,
  type Route,
  type ServiceKey,
} from '@podwright/contracts';
import { withDefaults } from '@podwright/pod-model';
import type { OpenCheckpointer } from './checkpointer';
import { partOf } from './plugin-shape';
import { refuse, type Wiring } from './wiring';

type Own = 'state' | 'nodeState' | 'nodeReport' | 'use' | 'find';

interface HostDeps {
  log: Log;
  wiring: Wiring;
  checkpoints: OpenCheckpointer;
  /** Gives an owner its share of the node's report. */
  reporterOf: (owner: string) => NodeReporter;
}

/** Gives each plugin the members that all share, with its own state, share of the node's report, and services. */
export function createHosts(
  common: () => Omit<PluginHost, Own | 'routes' | 'listSourcePods'>,
  { log, wiring, checkpoints, reporterOf }: HostDeps,
): (plugin: Plugin) => PluginHost {
  const hosts = new Map<Plugin, PluginHost>();
  const routes = Object.fromEntries(
    wiring.routes.map(({ key, route, plugin }): [string, Route] => [
      key,
      (context) => route({ ...context, host: hostOf(plugin) }),
    ]),
  );

  async function listSourcePods(signal: AbortSignal): Promise<{ source: string; pod: Pod }[]> {
    const lists = wiring.sources.map(async ({ source, plugin }) => {
      try {
        const manifests = (await source.list?.(hostOf(plugin), signal)) ?? [];
        return manifests.map((manifest) => ({ source: source.name, pod: withDefaults(manifest) }));
      } catch (error) {
        log.info('a source could not list its pods', { source: source.name, error: messageOf(error) });
        return [];
      }
    });
    return (await Promise.all(lists)).flat();
  }

  function find<T>(plugin: Plugin, { name }: ServiceKey<T>): T | undefined {
    const service = wiring.services.get(name);
    const declared = [...(partOf(plugin, 'needs') ?? []), ...(partOf(plugin, 'wants') ?? [])];
    // Without the declaration, whether the provider had started would depend on the order of the list.
    if (service?.plugin !== plugin && !declared.some((key) => key.name === name))
      refuse(`The plugin ${plugin.name} uses "${name}". Add its key to the plugin's needs or wants.`);
    return service?.provision.get() as T | undefined;
  }

  function hostOf(plugin: Plugin): PluginHost {
    const owner = `plugin:${plugin.name}`;
    const host = hosts.get(plugin) ?? {
      ...common(),
      routes,
      listSourcePods,
      state: checkpoints.section(owner),
      nodeState: checkpoints.nodeSection(owner),
      nodeReport: reporterOf(plugin.name),
      find: <T>(key: ServiceKey<T>) => find(plugin, key),
      use: <T>(key: ServiceKey<T>) =>
        find(plugin, key) ?? refuse(`The plugin ${plugin.name} uses "${key.name}", which no plugin provides.`),
    };
    hosts.set(plugin, host);
    return host;
  }

  return hostOf;
}
