import type { Plugin, PodStep } from '@podwright/contracts';
import { closestName } from '@podwright/pod-model';

/** The rules for `steps` belong to the subsystem that runs them. */
export interface StepRules {
  /** None if the plugin's `steps` is not a list of steps. */
  stepsOf: (plugin: Plugin) => PodStep[];
  /** One sentence for each member of the step that looks like a misspelt one. */
  misspeltStepMembers: (step: PodStep) => string[];
}

type Shape = 'a function' | 'a list' | 'an object';

/** A fault in one of these parts keeps the agent from being created. */
const STRICT_PARTS = {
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
} satisfies Partial<Record<keyof Plugin, Shape>>;

type LenientPart = Exclude<keyof Plugin, 'name' | 'steps' | keyof typeof STRICT_PARTS>;
type Rule = [expected: string, holds: (value: unknown) => boolean];

const isText = (value: unknown): boolean => typeof value === 'string';
const isFunction = (value: unknown): boolean => typeof value === 'function';
const fieldsOf = (value: unknown): Record<string, unknown> => Object(value) as Record<string, unknown>;
const isKey = (value: unknown): boolean => shapeOf(value) === 'an object' && isText(fieldsOf(value).name);
const isProvision = (value: unknown): boolean => isKey(fieldsOf(value).key) && isFunction(fieldsOf(value).get);
const isRoute = ([key, route]: [string, unknown]): boolean => /^([A-Z]+ )?\/\S*$/.test(key) && isFunction(route);
const takesAtMost = (count: number) => (value: unknown) => typeof value === 'function' && value.length <= count;
const listOf = (holds: (item: unknown) => boolean) => (value: unknown) => Array.isArray(value) && value.every(holds);

/** Released plugins may have members of their own by these names, so one that is not the part is passed over. */
const LENIENT_PARTS: Record<LenientPart, Rule> = {
  reject: ['a function of at most one parameter', takesAtMost(1)],
  preempt: ['a function of at most two parameters', takesAtMost(2)],
  guard: ['a function of at most one parameter', takesAtMost(1)],
  routes: [
    'functions by "METHOD /path"',
    (value) => shapeOf(value) === 'an object' && Object.entries(fieldsOf(value)).every(isRoute),
  ],
  provides: ['a list of { key, get }', listOf(isProvision)],
  needs: ['a list of service keys', listOf(isKey)],
  wants: ['a list of service keys', listOf(isKey)],
  actsOn: ['a list of names', listOf(isText)],
  ownMembers: ['a list of names', listOf(isText)],
};

function shapeOf(value: unknown): Shape | undefined {
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' && value !== null ? 'an object' : undefined;
}

const stem = (key: string): string => key.toLowerCase().replace(/s$/, '');
const isOwn = ({ ownMembers }: Plugin, member: string): boolean =>
  Array.isArray(ownMembers) && ownMembers.includes(member);

/** The part, if the plugin has it and it is of the right shape. */
export function partOf<Part extends LenientPart>(plugin: Plugin, part: Part): Plugin[Part] | undefined {
  const [, holds] = LENIENT_PARTS[part];
  return plugin[part] && !isOwn(plugin, part) && holds(plugin[part]) ? plugin[part] : undefined;
}

/** What a compiler would have refused. Only a slip of case or number counts as a misspelt part. */
export function shapeFault(plugin: Plugin): string | undefined {
  const members = fieldsOf(plugin);
  for (const [part, shape] of Object.entries(STRICT_PARTS)) {
    if (members[part]) {
      if (shapeOf(members[part]) !== shape) return `"${part}" must be ${shape}.`;
      continue;
    }
    const slip = Object.keys(members).find(
      (key) => stem(key) === stem(part) && shapeOf(members[key]) && !isOwn(plugin, key),
    );
    if (slip) return `"${slip}" is not a part of a plugin, and would never be used. Did you mean "${part}"?`;
  }
  return undefined;
}

/** One sentence for each member that looks like a part, and that the agent will not use. */
export function unusedMembers(plugin: Plugin, { stepsOf, misspeltStepMembers }: StepRules): string[] {
  const parts = [...Object.keys(STRICT_PARTS), 'steps', ...Object.keys(LENIENT_PARTS)];
  return Object.entries(plugin).flatMap(([member, value]) => {
    if (!shapeOf(value) || isOwn(plugin, member) || Object.hasOwn(STRICT_PARTS, member)) return [];
    if (member === 'steps') {
      const steps = stepsOf(plugin);
      const isList = steps.length === fieldsOf(value).length;
      return isList ? steps.flatMap(misspeltStepMembers) : '"steps" must be a list of steps.';
    }
    if (Object.hasOwn(LENIENT_PARTS, member)) {
      const [expected] = LENIENT_PARTS[member as LenientPart];
      return partOf(plugin, member as LenientPart) ? [] : `"${member}" must be ${expected}.`;
    }
    const meant = closestName(member, parts);
    return `"${member}" is not a part.${meant ? ` Did you mean "${meant}"?` : ''}`;
  });
}
