import type { Plugin } from '@podwright/contracts';

type Shape = 'a function' | 'a list' | 'an object';

const SHAPES: Record<Exclude<keyof Plugin, 'name'>, Shape> = {
  runtime: 'an object',
  checkpoints: 'an object',
  objects: 'an object',
  setup: 'a function',
  sources: 'a list',
  statusSinks: 'a list',
  eventSinks: 'a list',
  probeHandlers: 'an object',
  volumeKinds: 'an object',
  validate: 'a function',
  admit: 'a function',
  readiness: 'a function',
  backoff: 'a function',
  tuneProbe: 'a function',
  probePorts: 'a function',
  observe: 'a function',
  start: 'a function',
  stop: 'a function',
};

function shapeOf(value: unknown): Shape | undefined {
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' && value !== null ? 'an object' : undefined;
}

const stem = (key: string): string => key.toLowerCase().replace(/s$/, '');

/**
 * What a compiler would have said of a plugin that was written without one. A plugin may have members of its own, so
 * only a slip of case or number counts as a misspelt part.
 */
export function shapeFault(plugin: Plugin): string | undefined {
  const members = plugin as unknown as Record<string, unknown>;
  for (const [part, shape] of Object.entries(SHAPES)) {
    if (members[part]) {
      if (shapeOf(members[part]) !== shape) return `"${part}" must be ${shape}.`;
      continue;
    }
    const slip = Object.keys(members).find((key) => stem(key) === stem(part) && shapeOf(members[key]));
    if (slip) return `"${slip}" is not a part of a plugin, and would never be used. Did you mean "${part}"?`;
  }
  return undefined;
}
