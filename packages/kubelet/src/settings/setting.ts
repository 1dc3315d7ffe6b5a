import type { Kind } from './kinds';

export interface Setting<T = unknown, Written = unknown> {
  kind: Kind<T, Written>;
  /** The default, as a file would hold it. */
  fallback?: Written;
  /** The kubelet's flag for it, which wins over the file. */
  flag?: string;
  /** KubeletConfiguration has no such field: only its flag, or a program, sets it. */
  flagOnly?: boolean;
  /** Shows the flag in `--help`. The kubelet deprecates most flags in favour of the file, so most have none. */
  help?: string;
  /** Go cannot tell a zero from an absent field, so kubeadm writes zeros for defaults. For a few fields it can. */
  zeroCounts?: boolean;
  /** The kubelet parses flags after it has applied defaults, so a flag's `0s` holds. Not for the period of a loop. */
  zeroFlagCounts?: boolean;
  /** The parts of a value that are not acted on, for the warning. */
  unused?(value: NonNullable<T>): string[];
}

/** By KubeletConfiguration's key. A nested field is written with dots, as in `authorization.mode`. */
export type SettingsTable = Record<string, Setting>;

/** Durations are in milliseconds, and paths are absolute. */
export type Values<Table> = { [Key in keyof Table]: Table[Key] extends Setting<infer T> ? T : never };

type Details<T> = Omit<Setting<T>, 'kind' | 'fallback'>;

export function setting<T, Written>(
  kind: Kind<T, Written>,
  fallback: NoInfer<Written>,
  details: Details<T> = {},
): Setting<T, Written> {
  return { kind, fallback, ...details };
}

export function optional<T, Written>(
  kind: Kind<T, Written>,
  details: Details<T> = {},
): Setting<T | undefined, Written> {
  return { kind, ...details };
}

/** The table's keys and `--flags`, as `Plugin.actsOn` lists them. */
export function namesOf(table: SettingsTable): string[] {
  return Object.entries(table).flatMap(([key, { flag, flagOnly }]) => [
    ...(flagOnly ? [] : [key]),
    ...(flag ? [`--${flag}`] : []),
  ]);
}

type Section<Key> = Key extends `${infer Head}.${string}` ? Head : Key;
type Under<Table, Head extends string> = {
  [Key in keyof Table as Key extends `${Head}.${infer Rest}` ? Rest : never]: Table[Key];
};

/** A table's settings as a file holds them: nested, and each optional. */
export type Fields<Table> = {
  [Head in Section<keyof Table & string>]?: Head extends keyof Table
    ? Table[Head] extends Setting<unknown, infer Written>
      ? Written
      : never
    : Fields<Under<Table, Head>>;
};
