import { silentLog, type Log, type Plugin } from '@podwright/contracts';
import { readConfiguration, type KubeletConfiguration, type KubeletSettings } from './configure';
import type { Feature, Kubelet, MaybePlugin } from './feature';
import { FEATURES } from './features';
import { hardThresholdsOf } from './features/eviction';
import { backendOf } from './features/runtime';
import { namesOf } from './settings/setting';
import { replacementOf, volumeKindsOf, withUserPlugins } from './user-plugins';

export interface KubeletExtras {
  /** Your own. They come last, and replace the built-in plugin that has their name, runtime, setup or checkpoints. */
  plugins?: Plugin[];
  /** Is told of the settings that nothing acts on, and of replaced plugins. */
  log?: Log;
  /** The keys and `--flags` that the caller itself acts on. */
  actsOn?: string[];
}

export const configurationOf = async (given: KubeletSettings | KubeletConfiguration): Promise<KubeletConfiguration> =>
  'unused' in given ? given : readConfiguration(given);

/** The plugins that make a kubelet. Only those that the settings call for are loaded, and none is started. */
export async function kubeletPlugins(
  settings: KubeletSettings | KubeletConfiguration = {},
  { plugins: userPlugins = [], log = silentLog, actsOn = [] }: KubeletExtras = {},
): Promise<Plugin[]> {
  const configuration = await configurationOf(settings);
  const kubelet = await createKubelet(configuration, userPlugins, log);
  const made = await Promise.all(FEATURES.map((feature: Feature) => kubelet.pluginOf(feature)));

  const declared = [...actsOn];
  const builtIns = FEATURES.flatMap((feature: Feature, index) => {
    const plugin = made[index];
    const own = plugin && !userPlugins.includes(plugin) ? plugin : undefined;
    const names = [...namesOf(feature.settings ?? {}), ...(feature.gates ?? []).map((gate) => `featureGates.${gate}`)];
    if (own) own.actsOn = [...new Set([...names, ...(own.actsOn ?? [])])];
    const replacement = replacementOf(own?.name === feature.name ? own : { name: feature.name }, userPlugins);
    if (replacement) log.info(`Plugin ${replacement.name} replaces the built-in ${feature.name}`);
    // A feature that its settings turn off has acted on them too.
    else declared.push(...names);
    return plugin ?? [];
  });

  const plugins = withUserPlugins(builtIns, userPlugins);
  const unused = configuration.unused([...declared, ...plugins.flatMap(declaredBy)]);
  if (unused.length > 0) log.warn(`Podwright does not act on these settings: ${unused.join(', ')}`);
  return plugins;
}

/** A plugin may have a member of its own by this name. */
const declaredBy = ({ actsOn }: Plugin): string[] =>
  Array.isArray(actsOn) ? actsOn.filter((name) => typeof name === 'string') : [];

async function createKubelet(configuration: KubeletConfiguration, userPlugins: Plugin[], log: Log): Promise<Kubelet> {
  const { values } = configuration;
  const { readMachine } = await import('@podwright/node');
  const evictionHard = hardThresholdsOf(values);
  const [backend, machine] = await Promise.all([
    backendOf(values, userPlugins),
    readMachine({ ...values, evictionHard }),
  ]);
  const made = new Map<Feature, Promise<MaybePlugin>>();
  const create = async (feature: Feature): Promise<MaybePlugin> =>
    replacementOf({ name: feature.name }, userPlugins) ? undefined : feature.create(values, kubelet);
  const kubelet: Kubelet = {
    rootDir: values.rootDir,
    featureGates: values.featureGates,
    backend,
    machine,
    log,
    configuration,
    userVolumeKinds: volumeKindsOf(userPlugins),
    pluginOf(feature) {
      if (!made.has(feature)) made.set(feature, create(feature));
      return made.get(feature) as Promise<never>;
    },
  };
  return kubelet;
}
