import { PodwrightError } from '@podwright/contracts';
import { boolean, duration, isRecord, path } from './kinds';
import { OTHER_FLAGS } from './other-flags';
import type { Setting, SettingsTable, Values } from './setting';

/** The fields of one file, or those that a program passes. */
export interface Layer {
  /** The file's name. A program's layer has none, and may also set what only a flag could. */
  source?: string;
  /** Where its relative paths start. */
  folder: string;
  fields: Record<string, unknown>;
}

/** By name, without the dashes, and as they were typed. */
export type Flags = Record<string, string | undefined>;

export interface Configuration<Table = SettingsTable> {
  table: Table;
  values: Values<Table>;
  /** A key or `--flag`, as a file would hold it. One that no built-in plugin declares comes unchecked, as it was given. */
  get(name: string): unknown;
  /** The fields, flags and gates that were set, and that these names leave out. */
  unused(actedOn: string[]): string[];
}

/** Lays each layer over the defaults, and the flags over all. It throws one `invalid-config` error that lists every bad value. */
export function resolveSettings<Table extends SettingsTable>(
  table: Table,
  layers: Layer[],
  flags: Flags = {},
): Configuration<Table> {
  const settings = new Map<string, Setting>(Object.entries(table));
  const sections = new Set([...settings.keys()].flatMap(sectionsOf));
  const byFlag = new Map<string, string>(
    [...settings].flatMap(([key, { flag }]) => (flag ? [[`--${flag}`, key] as const] : [])),
  );
  /** What was set and is valid. */
  const given = new Map<string, { name: string; written: unknown; value: unknown }>();
  const undeclared = new Map<string, unknown>();
  const faults: string[] = [];

  function set(
    key: string,
    written: unknown,
    from: { name: string; folder: string; label: string; isFlag?: boolean },
  ): void {
    const setting = settings.get(key)!;
    if (meansDefault(setting, written, from.isFlag)) return void given.delete(key);
    const value = setting.kind.read(written, from.folder);
    if (value === undefined) faults.push(`${from.label} must be ${setting.kind.expected}.`);
    else given.set(key, { name: from.name, written: setting.kind === path ? value : written, value });
  }

  function visit(layer: Layer, fields: Record<string, unknown>, prefix: string): void {
    for (const [field, value] of Object.entries(fields)) {
      const key = prefix + field;
      const setting = settings.get(key);
      const label = layer.source ? `${layer.source}: ${key}` : key;
      if (value === null || value === undefined) continue;
      if (setting && !(setting.flagOnly && layer.source)) {
        set(key, merge(given.get(key)?.written, value), { name: key, folder: layer.folder, label });
      } else if (!sections.has(key)) undeclared.set(key, merge(undeclared.get(key), value));
      else if (isRecord(value)) visit(layer, value, `${key}.`);
      else faults.push(`${label} must hold fields of its own.`);
    }
  }

  for (const layer of layers) visit(layer, layer.fields, '');
  for (const [name, key] of byFlag) {
    const text = flags[name.slice(2)];
    if (text === undefined) continue;
    const written = settings.get(key)!.kind.fromFlag(text);
    // As on the kubelet, a flag replaces a map, except the gates.
    const base = key === 'featureGates' ? given.get(key)?.written : undefined;
    set(key, merge(base, written), { name, folder: '.', label: `${name}=${text}: it`, isFlag: true });
  }
  for (const flag of OTHER_FLAGS) {
    if (flags[flag] !== undefined) undeclared.set(`--${flag}`, flags[flag]);
  }
  if (faults.length > 0) throw new PodwrightError('invalid-config', faults.join('\n'));

  function get(name: string): unknown {
    const key = byFlag.get(name) ?? name;
    if (settings.has(key)) return given.get(key)?.written ?? settings.get(key)!.fallback;
    if (undeclared.has(key) || !key.includes('.')) return undeclared.get(key);
    const section = get(sectionsOf(key).at(-1)!);
    return isRecord(section) ? section[key.split('.').at(-1)!] : undefined;
  }

  function unused(actedOn: string[]): string[] {
    const declared = actedOn.map((name) => byFlag.get(name) ?? name);
    const isDeclared = (key: string): boolean => [key, ...sectionsOf(key)].some((name) => declared.includes(name));
    const unusedOf = (key: string, value: unknown): string[] => {
      if (isDeclared(key) || !asksForSomething(key, value)) return [];
      const inPart = key === 'featureGates' || declared.some((name) => name.startsWith(`${key}.`));
      if (!inPart || !isRecord(value)) return [key];
      return Object.entries(value).flatMap(([field, each]) => unusedOf(`${key}.${field}`, each));
    };
    return [
      ...[...undeclared].flatMap(([key, value]) => unusedOf(key, value)),
      ...[...given].flatMap(([key, { name, written, value }]) => {
        if (isDeclared(key)) return settings.get(key)!.unused?.(value!) ?? [];
        return unusedOf(key, written).map((each) => (each === key ? name : each));
      }),
    ];
  }

  const values = [...settings].map(([key, { kind, fallback }]) => [
    key,
    given.get(key)?.value ?? kind.read(fallback, '/'),
  ]);
  return { table, values: Object.fromEntries(values) as Values<Table>, get, unused };
}

/** `a` and `a.b`, for `a.b.c`. */
const sectionsOf = (key: string): string[] => [...key.matchAll(/\./g)].map(({ index }) => key.slice(0, index));

/** Maps merge by key, and `null` takes a key out. Anything else, a list included, is replaced. */
function merge(earlier: unknown, later: unknown): unknown {
  if (!isRecord(later)) return later;
  const base = isRecord(earlier) ? earlier : {};
  const merged = Object.entries({ ...base, ...later }).filter(([, value]) => value !== null);
  return Object.fromEntries(merged.map(([key, value]) => [key, merge(base[key], value)]));
}

function meansDefault({ kind, zeroCounts, zeroFlagCounts }: Setting, value: unknown, isFlag: boolean = false): boolean {
  // A switch's zero is `false`, which counts.
  if (zeroCounts || kind === boolean) return false;
  if (isFlag && zeroFlagCounts) return value === '';
  return value === '' || value === 0 || (kind === duration && kind.read(value, '') === 0);
}

function asksForSomething(key: string, value: unknown): boolean {
  if (typeof value === 'object' && value !== null)
    return Object.values(value).some((part) => asksForSomething(key, part));
  if (key.startsWith('--')) return true;
  // The read-only port is never opened, which is what its zero asks for.
  return ![null, '', '0', '0s'].includes(value as string) && !(value === 0 && /^(readOnlyPort|logging\.)/.test(key));
}
