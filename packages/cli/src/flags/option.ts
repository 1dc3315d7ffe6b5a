import type { Kind } from '@podwright/kubelet';
import { InvalidArgumentError, Option } from 'commander';

/** An option whose value is of a kind that the configuration file knows too. */
export function typed<T>(flags: string, description: string, kind: Kind<T, unknown>): Option {
  return new Option(flags, description).argParser((text) => {
    const value = kind.read(kind.fromFlag(text), '.');
    if (value === undefined) throw new InvalidArgumentError(`It must be ${kind.expected}.`);
    return value;
  });
}

export function choice(flags: string, description: string, choices: readonly string[], fallback?: string): Option {
  const option = new Option(flags, description).choices(choices);
  return fallback === undefined ? option : option.default(fallback, fallback);
}

export const outputOption = (): Option => choice('-o, --output <format>', 'how to print', ['text', 'json'], 'text');
