import type { Feature } from './feature';
import { FEATURES } from './features';
import { GATES, GENERAL, AGENT, LOGGING } from './settings/general';
import { OTHER_FLAGS } from './settings/other-flags';
import { resolveSettings, type Configuration, type Flags } from './settings/resolve';
import type { Fields, SettingsTable } from './settings/setting';

type TablesOf<Features> = Features extends readonly [{ settings?: infer Table }, ...infer Rest]
  ? Table & TablesOf<Rest>
  : unknown;
type AllSettings = typeof GENERAL & typeof GATES & typeof AGENT & typeof LOGGING & TablesOf<typeof FEATURES>;

const tables = [GENERAL, AGENT, ...FEATURES.map(({ settings }: Feature) => settings), GATES, LOGGING];
export const SETTINGS = Object.assign({}, ...tables) as AllSettings;

/** The fields of a KubeletConfiguration, as a file holds them, and in camel case the flags that have no field. */
export type KubeletSettings = Fields<AllSettings>;
export type KubeletConfiguration = Configuration<AllSettings>;

/**
 * From weakest to strongest: the defaults, the files that `config` and `configDir` name, the settings, and the flags.
 * It rejects with `invalid-config`, listing every bad value.
 */
export async function readConfiguration(
  settings: KubeletSettings = {},
  flags: Flags = {},
): Promise<KubeletConfiguration> {
  const own = { folder: '.', fields: settings };
  const { values } = resolveSettings(GENERAL, [own], flags);
  const hasFiles = values.config ?? values.configDir;
  const files = hasFiles ? await (await import('./settings/read-files')).readConfigFiles(values) : [];
  return resolveSettings(SETTINGS, [...files, own], flags);
}

export interface KubeletFlag {
  name: string;
  /** A flag without one may stand alone. */
  placeholder?: string;
  help?: string;
}

/** Every flag that `readConfiguration` takes, for a program that parses a command line. */
export function kubeletFlags(): KubeletFlag[] {
  const declared = Object.values(SETTINGS as SettingsTable).flatMap(({ flag, kind, help }) =>
    flag ? [{ name: flag, placeholder: kind.placeholder, help }] : [],
  );
  return [...declared, ...OTHER_FLAGS.map((name) => ({ name }))];
}
