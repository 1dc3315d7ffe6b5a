import type { Plugin } from '@podwright/contracts';
import { API_SOURCE, describePod } from '@podwright/pod-model';
import { formatFinding, validatePod, type Finding } from './validate';

const REASON = 'InvalidPod';
const MAX_SHOWN = 5;

export interface PodValidationOptions {
  /** Refuse a pod that has an error. By default it gets a warning, and runs. */
  reject?: boolean;
  /** Lets an error pass, such as the unknown field that a plugin's own kind of volume is. */
  ignore?: (finding: Finding) => boolean;
}

/** Checks each new pod as an API server would, unless it came from one. */
export function podValidation({ reject = false, ignore }: PodValidationOptions = {}): Plugin {
  return {
    name: 'pod-validation',
    reject({ pod, source, host }) {
      if (source === API_SOURCE) return undefined;
      const errors = validatePod(pod).filter((finding) => finding.severity === 'error' && !ignore?.(finding));
      if (errors.length === 0) return undefined;
      const more = errors.length > MAX_SHOWN ? ` And ${errors.length - MAX_SHOWN} more.` : '';
      const message = errors.slice(0, MAX_SHOWN).map(formatFinding).join(' ') + more;
      if (reject) return { reason: REASON, message };
      host.log.warn(`Pod ${describePod(pod.metadata)} is not valid: ${message}`);
      host.recordEvent(pod, { type: 'Warning', reason: REASON, message });
      return undefined;
    },
  };
}
