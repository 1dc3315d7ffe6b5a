import { PodwrightError, type Plugin, type PodSource, type Runtime } from '@podwright/contracts';
import { shapeFault } from './plugin-shape';

type Single = 'checkpoints' | 'objects' | 'setup';
type Table = 'probeHandlers' | 'volumeKinds';

/** The parts that plugins supply, gathered. */
export interface Wiring extends Pick<Plugin, Single>, Required<Pick<Plugin, Table | 'statusSinks' | 'eventSinks'>> {
  runtime: Runtime;
  sources: { source: PodSource; plugin: Plugin }[];
}

function refuse(message: string): never {
  throw new PodwrightError('invalid-wiring', message);
}

const namesOf = (plugins: Plugin[]): string => plugins.map(({ name }) => name).join(', ') || 'none';

/** Throws `invalid-wiring`, naming the plugins, if they do not make one agent. */
export function wire(plugins: Plugin[]): Wiring {
  plugins.forEach((plugin: Plugin | undefined, index) => {
    if (typeof plugin === 'function')
      refuse(`plugins[${index}] is a function. Call it, and pass the plugin that it returns.`);
    if (!plugin?.name) refuse(`plugins[${index}] is not a plugin: it has no name.`);
    const fault = shapeFault(plugin);
    if (fault) refuse(`In the plugin ${plugin.name}, ${fault}`);
  });

  function unique(what: string, keysOf: (plugin: Plugin) => string[]): void {
    const owners = new Map<string, Plugin>();
    for (const plugin of plugins) {
      for (const key of keysOf(plugin)) {
        const other = owners.get(key);
        if (other)
          refuse(`There are two ${what} named "${key}", from ${namesOf([other, plugin])}. Rename or drop one.`);
        owners.set(key, plugin);
      }
    }
  }

  function single<Part extends Single | 'runtime'>(part: Part): Plugin[Part] | undefined {
    const suppliers = plugins.filter((plugin) => plugin[part]);
    if (suppliers.length > 1)
      refuse(`An agent takes one "${part}", but each of these supplies one: ${namesOf(suppliers)}.`);
    return suppliers[0]?.[part];
  }

  const runtime =
    single('runtime') ??
    refuse(`No plugin supplies a runtime. Add one, such as processRuntime(). Plugins given: ${namesOf(plugins)}.`);
  unique('plugins', ({ name }) => [name]);
  unique('sources', ({ sources = [] }) => sources.map(({ name }) => name));
  unique('probe handlers', ({ probeHandlers = {} }) => Object.keys(probeHandlers));
  unique('volume kinds', ({ volumeKinds = {} }) => Object.keys(volumeKinds));

  return {
    runtime,
    checkpoints: single('checkpoints'),
    objects: single('objects'),
    setup: single('setup'),
    sources: plugins.flatMap((plugin) => (plugin.sources ?? []).map((source) => ({ source, plugin }))),
    statusSinks: plugins.flatMap(({ statusSinks = [] }) => statusSinks),
    eventSinks: plugins.flatMap(({ eventSinks = [] }) => eventSinks),
    probeHandlers: Object.fromEntries(plugins.flatMap(({ probeHandlers = {} }) => Object.entries(probeHandlers))),
    volumeKinds: Object.fromEntries(plugins.flatMap(({ volumeKinds = {} }) => Object.entries(volumeKinds))),
  };
}
