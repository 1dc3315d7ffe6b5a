import { messageOf, PodwrightError, withDeadline, type Clock, type RunScope } from '@podwright/contracts';
import { loadBackend, type Backend } from '@podwright/kubelet';
import type { RuntimeFlags, RuntimeName } from '../flags/pod-flags';

export interface Choice {
  /** If none answered it is the first that was tried, which the manifests can still be checked against. */
  backend: Backend;
  failure?: PodwrightError;
}

const ANSWER_MS = 5000;
/** A line that is rotated away before it is read is lost, so a run keeps far more than a node does. */
const LOG_ROTATION = { maxBytes: 2 ** 30, maxFiles: 2 };
const TITLES: Record<RuntimeName, string> = { docker: 'Docker', cri: 'containerd', process: 'host processes' };

/** It never picks `process` by itself: that would run a manifest's commands on this host. */
function candidates({ runtime, containerRuntimeEndpoint }: RuntimeFlags): RuntimeName[] {
  if (runtime) return [runtime];
  return containerRuntimeEndpoint ? ['cri'] : ['docker', 'cri'];
}

export async function chooseBackend(
  flags: RuntimeFlags,
  { scope, clock, create = loadBackend }: { scope: RunScope; clock: Clock; create?: typeof loadBackend },
): Promise<Choice> {
  const names = candidates(flags);
  const faults: string[] = [];
  let first: Backend | undefined;
  for (const name of names) {
    const backend = await create(name, { ...flags, scope, logRotation: LOG_ROTATION });
    first ??= backend;
    try {
      await withDeadline({ clock, ms: ANSWER_MS, what: 'Its answer' }, (signal) => backend.runtime.info(signal));
      return { backend };
    } catch (error) {
      faults.push(`${TITLES[name]}: ${messageOf(error)}`);
      await backend.stop?.();
    }
  }
  const tried = names.map((name) => TITLES[name]).join(' and ');
  const summary = `No container runtime answered (tried ${tried}). Start one, or pass --runtime process to run commands on this host.`;
  return { backend: first!, failure: new PodwrightError('unavailable', [summary, ...faults].join('\n')) };
}
