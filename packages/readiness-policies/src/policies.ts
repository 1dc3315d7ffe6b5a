import type { Pod } from '@podwright/contracts';
import { parsePolicy, type Policy } from './annotations/parse-policy';
import { createParsers } from './annotations/parsers';
import { ANNOTATIONS, DECIDING, PREFIX, toAnnotations, type PodPolicy } from './policy';

/** Each pod's policy, parsed once for as long as its annotations and containers stay the same. */
export interface Policies {
  /** Loads what the pod's annotations need first. */
  load(pod: Pod): Promise<Policy>;
  of(pod: Pod): Policy;
  forget(uid: string): void;
}

const NONE: Policy = { problems: [] };
const DECIDING_KEYS: string[] = DECIDING.map((field) => ANNOTATIONS[field]);

export function createPolicies(policyFor?: (pod: Pod) => PodPolicy | undefined): Policies {
  const parsers = createParsers();
  const parsed = new Map<string, { metadata: Pod['metadata']; spec: Pod['spec']; inputs: string; policy: Policy }>();

  /** Nothing for a pod that has no policy. A typed one goes the way of an annotation, and so gets the same checks. */
  function annotationsOf(pod: Pod): Record<string, string> | undefined {
    let own: Record<string, string> | undefined;
    const all = pod.metadata.annotations;
    for (const key in all) if (key.startsWith(PREFIX)) (own ??= {})[key] = all[key]!;
    const typed = policyFor?.(pod);
    if (!typed) return own;
    const defaults = toAnnotations(typed);
    if (DECIDING_KEYS.some((key) => own?.[key] !== undefined)) DECIDING_KEYS.forEach((key) => delete defaults[key]);
    return { ...defaults, ...own };
  }

  function of(pod: Pod): Policy {
    const { metadata, spec } = pod;
    const known = parsed.get(metadata.uid);
    if (known?.metadata === metadata && known.spec === spec) return known.policy;
    const annotations = annotationsOf(pod);
    if (!annotations) return NONE;
    const inputs = JSON.stringify([annotations, spec.initContainers, spec.containers]);
    const policy = known?.inputs === inputs ? known.policy : parsePolicy(pod, annotations, parsers);
    parsed.set(metadata.uid, { metadata, spec, inputs, policy });
    return policy;
  }

  return {
    async load(pod) {
      const annotations = annotationsOf(pod);
      if (!annotations) return NONE;
      await parsers.loadFor(annotations);
      // It may have been asked for while its parser was still loading.
      if (parsed.get(pod.metadata.uid)?.policy.problems.length) parsed.delete(pod.metadata.uid);
      return of(pod);
    },
    of,
    forget: (uid) => void parsed.delete(uid),
  };
}
