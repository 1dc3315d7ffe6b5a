import { messageOf, type ReadinessContext, type ReadinessVerdict } from '@podwright/contracts';
import type { Policy } from './annotations/parse-policy';

const NOT_READY = 'ContainersNotReady';

/** Whether the verdict so far is another policy's refusal, which no annotation overrules. */
export function isVeto({ ready, reason = NOT_READY, withdrawn }: ReadinessVerdict, context: ReadinessContext): boolean {
  return !ready && (withdrawn || reason !== NOT_READY || context.containers.every((container) => container.ready));
}

/** The usual rule, over the containers that count. */
export function byContainers(
  { exclude, sidecars }: Pick<Policy, 'exclude' | 'sidecars'>,
  soFar: ReadinessVerdict,
  { pod, containers }: ReadinessContext,
): ReadinessVerdict {
  if (soFar.ready || (!exclude && sidecars !== 'probed-only')) return soFar;
  const unprobed = sidecars === 'probed-only' ? pod.spec.initContainers?.filter((each) => !each.readinessProbe) : [];
  const ignored = new Set([...(exclude ?? []), ...(unprobed ?? []).map(({ name }) => name)]);
  const unready = containers.filter(({ name, ready }) => !ready && !ignored.has(name));
  return unready.length === 0 ? { ready: true } : { ready: false, reason: NOT_READY, message: unreadyList(unready) };
}

export function byExpression(
  { source, evaluate }: NonNullable<Policy['expression']>,
  { containers }: ReadinessContext,
): ReadinessVerdict {
  const subject = `the readiness expression ${source.replace(/\s+/g, ' ').replace(/(?<=^.{200}).+/, '…')}`;
  try {
    if (evaluate(new Map(containers.map(({ name, ready }) => [name, ready])))) return { ready: true };
  } catch (error) {
    return { ready: false, reason: 'ReadinessExpressionFailed', message: `${subject} failed: ${messageOf(error)}` };
  }
  const unready = containers.filter(({ ready }) => !ready);
  const message = `${subject} is false${unready.length > 0 ? `; ${unreadyList(unready)}` : ''}`;
  return { ready: false, reason: 'ReadinessExpressionFalse', message };
}

export const WITHDRAWN: ReadinessVerdict = {
  ready: false,
  withdrawn: true,
  reason: 'PodTerminating',
  message: 'the pod is terminating, and its terminating-readiness is not-ready',
};

function unreadyList(containers: { name: string }[]): string {
  return `containers with unready status: [${containers.map(({ name }) => name).join(' ')}]`;
}
