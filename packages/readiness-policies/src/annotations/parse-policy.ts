import { messageOf, type Pod, type Probe, type ProbeKind, type Problem } from '@podwright/contracts';
import { PROBE_KINDS } from '@podwright/pod-model';
import { ANNOTATIONS, DECIDING, type PodPolicy, type RestartBackoff } from '../policy';
import { oneOf, suggestion } from './checks';
import type { Expression } from './expression';
import { member, membersOf } from './members';
import type { Parsers } from './parsers';
import { checkPodProbe } from './pod-probe';
import { checkBackoff, checkProbeOptions, type TunedProbes } from './tuning';

export type PodProbes = Partial<Record<ProbeKind, Probe>>;

/** A pod's annotations, checked and ready to apply. A bad one is left out, and is among the problems. */
export interface Policy extends Pick<PodPolicy, 'sidecars' | 'terminating'> {
  exclude?: ReadonlySet<string>;
  expression?: { source: string; evaluate: Expression };
  /** Absent where there is none. */
  probes?: PodProbes;
  probeOptions?: TunedProbes;
  restartBackoff?: RestartBackoff;
  problems: Problem[];
}

export const checkSidecars = oneOf('all', 'probed-only');
export const checkTerminating = oneOf('probe', 'not-ready');

const KNOWN: string[] = Object.values(ANNOTATIONS);

/** `annotations` holds only those under `podwright/`. */
export function parsePolicy(pod: Pod, annotations: Record<string, string>, parsers: Parsers): Policy {
  const members = membersOf(pod);
  const errors = new Map<string, string>();
  function read<T>(field: keyof PodPolicy, parse: (text: string) => T): T | undefined {
    const text = annotations[ANNOTATIONS[field]];
    try {
      return text === undefined ? undefined : parse(text.trim());
    } catch (error) {
      return void errors.set(ANNOTATIONS[field], messageOf(error));
    }
  }

  for (const key of Object.keys(annotations).filter((each) => !KNOWN.includes(each))) {
    errors.set(key, `unknown annotation. ${suggestion(key, KNOWN)}`);
  }
  const deciding = {
    exclude: read('exclude', (text) => new Set(namesIn(text).map((name) => member(members, name).name))),
    sidecars: read('sidecars', (text) => checkSidecars(text, '')),
    expression: read('expression', (source) => ({ source, evaluate: parsers.expression(source, members) })),
  };
  const probes: PodProbes = {};
  for (const kind of PROBE_KINDS) {
    const probe = read(`${kind}Probe`, (text) => checkPodProbe(parsers.data(text), kind, members));
    if (probe) probes[kind] = probe;
  }
  const others = {
    terminating: read('terminating', (text) => checkTerminating(text, '')),
    probeOptions: read('probeOptions', (text) => checkProbeOptions(parsers.data(text), members)),
    restartBackoff: read('restartBackoff', (text) => checkBackoff(parsers.data(text))),
  };

  const given = DECIDING.map((field) => ANNOTATIONS[field]).filter((key) => key in annotations);
  const sole = given.findLast((key) => key === ANNOTATIONS.expression || key === ANNOTATIONS.readinessProbe);
  if (sole && given.length > 1 && !errors.has(sole)) {
    const rest = given.filter((key) => key !== sole).join(' or ');
    errors.set(sole, `decides readiness alone, so it cannot be used with ${rest}. Remove one.`);
  }
  // Half of a rule could call a pod Ready that its author would not, so one error among these sets them all aside.
  const decides = !given.some((key) => errors.has(key));
  if (!decides) delete probes.readiness;

  return {
    ...(decides && deciding),
    ...(Object.keys(probes).length > 0 && { probes }),
    ...others,
    problems: Array.from(errors, ([key, message]) => ({ path: ['metadata', 'annotations', key], message })),
  };
}

function namesIn(list: string): string[] {
  return list.split(',').flatMap((name) => name.trim() || []);
}
