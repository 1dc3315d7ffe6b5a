import type { PodManifest, StopCause } from '@podwright/contracts';
import type { PodContainer } from './containers';

const FAILURES = new Set<StopCause['kind']>(['liveness-probe', 'startup-probe', 'post-start-hook', 'requested']);

/** Whether an instance that exited is followed by another. `cause` is why the agent stopped it, if it did. */
export function shouldRestart(
  pod: PodManifest,
  { container, role }: PodContainer,
  exitCode: number,
  cause?: StopCause,
): boolean {
  if (cause?.kind === 'interrupted-start') return true;
  if (role === 'ephemeral') return false;
  if (role === 'sidecar') return true;
  if (cause?.kind === 'spec-changed') return true;
  // A container that was stopped for a failed probe or hook has failed, even if it exits 0.
  const failed = exitCode !== 0 || (cause !== undefined && FAILURES.has(cause.kind));
  if (role === 'init' && !failed) return false;
  const rule = container.restartPolicyRules?.find(
    ({ exitCodes }) => exitCodes && (exitCodes.values ?? []).includes(exitCode) === (exitCodes.operator === 'In'),
  );
  if (rule) return true;
  const policy = container.restartPolicy ?? pod.spec.restartPolicy ?? 'Always';
  return policy === 'Always' || (policy === 'OnFailure' && (failed || cause?.kind === 'sandbox-changed'));
}
