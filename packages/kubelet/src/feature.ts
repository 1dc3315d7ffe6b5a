import type { Log, MaybeAsync, Plugin } from '@podwright/contracts';
import type { Machine } from '@podwright/node';
import type { Backend } from './backend';
import type { Configuration } from './settings/resolve';
import type { SettingsTable, Values } from './settings/setting';

/** What every feature is given beside its own settings. */
export interface Kubelet {
  rootDir: string;
  featureGates: Record<string, boolean>;
  /** The plugin that has the runtime. It has not connected yet. */
  backend: Backend;
  machine: Required<Machine>;
  log: Log;
  configuration: Configuration;
  /** The kinds of volume that the builder's own plugins, or those of `--plugin`, supply. A built-in step leaves them alone. */
  userVolumeKinds: string[];
  /** What another feature makes. Nothing if it is off, or if a user's plugin has its name. */
  pluginOf<Made extends MaybePlugin>(feature: Feature<SettingsTable, Made>): Promise<Made | undefined>;
}

export type MaybePlugin = Plugin | undefined;

/** One line of the kubelet's list: some settings, and how they become a plugin. */
export interface Feature<Table extends SettingsTable = SettingsTable, Made extends MaybePlugin = MaybePlugin> {
  /** That of its plugin. */
  name: string;
  /** Features may share a setting, by spreading one table into both. */
  settings?: Table;
  /** The feature gates that it acts on. */
  gates?: string[];
  /** Gives nothing if the settings turn it off. It loads its package with `import()`, and starts nothing. */
  create(settings: Values<Table>, kubelet: Kubelet): MaybeAsync<Made>;
}

export function feature<Made extends MaybePlugin, Table extends SettingsTable = Record<never, never>>(
  definition: Feature<Table, Made>,
): Feature<Table, Made> {
  return definition;
}
