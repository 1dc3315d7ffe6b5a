import {
  PodwrightError,
  type Log,
  type Plugin,
  type PodSource,
  type Provision,
  type Route,
  type Runtime,
} from '@podwright/contracts';
import { partOf, shapeFault, unusedMembers, type StepRules } from './plugin-shape';

type Single = 'checkpoints' | 'objects' | 'setup';
type Table = 'probeHandlers' | 'volumeKinds';

/** The parts that plugins supply, gathered. */
export interface Wiring extends Pick<Plugin, Single>, Required<Pick<Plugin, Table | 'statusSinks' | 'eventSinks'>> {
  runtime: Runtime;
  sources: { source: PodSource; plugin: Plugin }[];
  routes: { key: string; route: Route; plugin: Plugin }[];
  /** By the name of their key. */
  services: Map<string, { provision: Provision; plugin: Plugin }>;
  /** The plugins as they were given, but with each provider moved before the first that uses it. */
  startOrder: Plugin[];
  /** The plugins that have a guard, in the order of starting. */
  guards: Plugin[];
}

export function refuse(message: string): never {
  throw new PodwrightError('invalid-wiring', message);
}

const namesOf = (plugins: Plugin[]): string => plugins.map(({ name }) => name).join(', ') || 'none';

/** Throws `invalid-wiring`, naming the plugins, if they do not make one agent. */
export function wire(plugins: Plugin[], { log, ...stepRules }: StepRules & { log: Log }): Wiring {
  plugins.forEach((plugin: Plugin | undefined, index) => {
    if (typeof plugin === 'function')
      refuse(`plugins[${index}] is a function. Call it, and pass the plugin that it returns.`);
    if (!plugin?.name) refuse(`plugins[${index}] is not a plugin: it has no name.`);
    const fault = shapeFault(plugin);
    if (fault) refuse(`In the plugin ${plugin.name}, ${fault}`);
    const unused = unusedMembers(plugin, stepRules).join(' ');
    const advice = "List the plugin's own members in ownMembers.";
    if (unused) log.warn(`Some of a plugin is not used. ${unused} ${advice}`, { plugin: plugin.name });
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

  const provisionsOf = (plugin: Plugin): Provision[] => partOf(plugin, 'provides') ?? [];
  const routesOf = (plugin: Plugin): [string, Route][] => Object.entries(partOf(plugin, 'routes') ?? {});

  const runtime =
    single('runtime') ??
    refuse(`No plugin supplies a runtime. Add one, such as processRuntime(). Plugins given: ${namesOf(plugins)}.`);
  unique('plugins', ({ name }) => [name]);
  unique('sources', ({ sources = [] }) => sources.map(({ name }) => name));
  unique('probe handlers', ({ probeHandlers = {} }) => Object.keys(probeHandlers));
  unique('volume kinds', ({ volumeKinds = {} }) => Object.keys(volumeKinds));
  unique('services', (plugin) => provisionsOf(plugin).map(({ key }) => key.name));
  // A released plugin may keep functions by bare path under `routes`, as `metrics()` does. The first of those is served.
  unique('routes', (plugin) => routesOf(plugin).flatMap(([key]) => (key.startsWith('/') ? [] : key)));
  const routes = new Map<string, Wiring['routes'][number]>();
  for (const plugin of plugins) {
    for (const [key, route] of routesOf(plugin)) {
      const first = routes.get(key)?.plugin.name;
      if (first) log.warn(`The route ${key} is not used: the plugin ${first} serves it`, { plugin: plugin.name });
      else routes.set(key, { key, route, plugin });
    }
  }
  const services = new Map(
    plugins.flatMap((plugin) => provisionsOf(plugin).map((provision) => [provision.key.name, { provision, plugin }])),
  );

  const parts = {
    runtime,
    checkpoints: single('checkpoints'),
    objects: single('objects'),
    setup: single('setup'),
    sources: plugins.flatMap((plugin) => (plugin.sources ?? []).map((source) => ({ source, plugin }))),
    statusSinks: plugins.flatMap(({ statusSinks = [] }) => statusSinks),
    eventSinks: plugins.flatMap(({ eventSinks = [] }) => eventSinks),
    probeHandlers: Object.fromEntries(plugins.flatMap(({ probeHandlers = {} }) => Object.entries(probeHandlers))),
    volumeKinds: Object.fromEntries(plugins.flatMap(({ volumeKinds = {} }) => Object.entries(volumeKinds))),
    routes: [...routes.values()],
    services,
  };
  const startOrder = providersFirst(plugins, services);
  return { ...parts, startOrder, guards: startOrder.filter((plugin) => partOf(plugin, 'guard')) };
}

function providersFirst(plugins: Plugin[], services: Wiring['services']): Plugin[] {
  const ordered = new Set<Plugin>();
  function visit(plugin: Plugin, dependents: Plugin[]): void {
    if (ordered.has(plugin)) return;
    const path = [...dependents, plugin];
    if (dependents.includes(plugin)) {
      const circle = path.slice(dependents.indexOf(plugin)).map(({ name }) => name);
      refuse(`These plugins need each other, so none can start first: ${circle.join(' needs ')}.`);
    }
    const needs = partOf(plugin, 'needs') ?? [];
    const missing = needs.find(({ name }) => !services.has(name));
    if (missing)
      refuse(`The plugin ${plugin.name} needs "${missing.name}", which none of these provides: ${namesOf(plugins)}.`);
    for (const { name } of [...needs, ...(partOf(plugin, 'wants') ?? [])]) {
      const provider = services.get(name)?.plugin;
      if (provider && provider !== plugin) visit(provider, path);
    }
    ordered.add(plugin);
  }
  for (const plugin of plugins) visit(plugin, []);
  return [...ordered];
}
