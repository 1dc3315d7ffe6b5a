import { dirname } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { boolean, duration, isRecord } from './kinds';
import type { ConfigFile } from './read-files';
import { FEATURE_GATES, INERT_FLAGS, SETTINGS, type Setting, type Settings } from './settings';

export interface Configuration {
  settings: Settings;
  /** The fields, flags and gates that were set, and that nothing acts on. */
  inert: string[];
}

const TABLE = new Map<string, Setting<unknown>>(Object.entries(SETTINGS));
const SECTIONS = new Set(
  [...TABLE.keys()].flatMap((key) => [...key.matchAll(/\./g)].map(({ index }) => key.slice(0, index))),
);

/**
 * Lays the files over the defaults, and the flags, which are by name and as typed, over both. It throws one
 * `invalid-config` error that lists every bad value.
 */
export function resolveSettings(files: ConfigFile[], flags: Record<string, string | undefined>): Configuration {
  const settings: Record<string, unknown> = {};
  const inert = new Set<string>();
  const faults: string[] = [];

  const set = (key: string, given: unknown, folder: string, fault: string): void => {
    const { kind } = TABLE.get(key)!;
    const value = kind.read(given, folder);
    if (value === undefined) faults.push(`${fault} must be ${kind.expected}.`);
    else settings[key] = key === 'featureGates' ? Object.assign(settings[key] ?? {}, value) : value;
  };

  const visit = (file: string, fields: Record<string, unknown>, prefix: string): void => {
    for (const [name, value] of Object.entries(fields)) {
      const key = prefix + name;
      const setting = TABLE.get(key);
      if (value === null) continue;
      if (setting) {
        if (!meansDefault(setting, value)) set(key, value, dirname(file), `${file}: ${key}`);
      } else if (SECTIONS.has(key)) {
        if (isRecord(value)) visit(file, value, `${key}.`);
        else faults.push(`${file}: ${key} must hold fields of its own.`);
      } else if (asksForSomething(key, value)) inert.add(key);
    }
  };

  for (const [key, { fallback }] of TABLE) if (fallback !== undefined) set(key, fallback, '/', key);
  for (const { file, fields } of files) visit(file, fields, '');
  for (const [key, setting] of TABLE) {
    const text = setting.flag && flags[setting.flag];
    if (text === undefined) continue;
    const value = setting.kind.fromFlag(text);
    const isFallback = meansDefault(setting, value) && setting.fallback !== undefined;
    set(key, isFallback ? setting.fallback : value, process.cwd(), `--${setting.flag}=${text}: it`);
  }
  if (faults.length > 0) throw new PodwrightError('invalid-config', faults.join('\n'));

  const resolved = settings as Settings;
  const inertFlags = INERT_FLAGS.filter((flag) => flags[flag] !== undefined).map((flag) => `--${flag}`);
  return { settings: resolved, inert: [...inert, ...inertFlags, ...partlyInert(resolved)] };
}

function meansDefault({ kind, zeroCounts }: Setting<unknown>, value: unknown): boolean {
  // A switch's zero is `false`, which counts.
  if (zeroCounts || kind === boolean) return false;
  return value === '' || value === 0 || (kind === duration && kind.read(value, '') === 0);
}

function asksForSomething(key: string, value: unknown): boolean {
  if (typeof value === 'object' && value !== null)
    return Object.values(value).some((part) => asksForSomething(key, part));
  // The read-only port is never opened, which is what its zero asks for.
  return ![null, '', '0', '0s'].includes(value as string) && !(value === 0 && /^(readOnlyPort|logging\.)/.test(key));
}

function partlyInert({ featureGates, evictionHard, enforceNodeAllocatable }: Settings): string[] {
  return [
    ...Object.keys(featureGates).flatMap((gate) => (FEATURE_GATES.includes(gate) ? [] : `featureGates.${gate}`)),
    ...enforceNodeAllocatable.flatMap((what) =>
      ['pods', 'none'].includes(what) ? [] : `enforceNodeAllocatable: ${what}`,
    ),
    ...(evictionHard ? ['evictionHard (it sets allocatable and pressure, but nothing is evicted)'] : []),
  ];
}
