import type { ProbeHandler, ProbeOutcome, ProbeReason } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import { signalOf, type Check } from '../scheduling/attempt';
import type { CheckContext } from './context';

export const DEFAULT_REASONS: Record<ProbeOutcome['status'], ProbeReason> = {
  success: 'ok',
  warning: 'ok',
  failure: 'unhealthy',
  error: 'cannot-run',
};

/** Runs somebody's own handler, and enforces the timeout and the shape of an outcome. */
export function customCheck(
  name: string,
  handler: ProbeHandler,
  options: unknown,
  { target, timeoutMs }: CheckContext,
): Check {
  return {
    limitMs: timeoutMs,
    late: { status: 'failure', reason: 'timeout', output: `${name} timed out after ${formatDuration(timeoutMs)}` },
    async run(attempt) {
      const host = target.addresses[0] ?? '';
      const outcome = await handler(options, { host, target, timeoutMs, signal: signalOf(attempt) });
      if (!Object.hasOwn(DEFAULT_REASONS, outcome?.status)) {
        throw new Error(`the handler "${name}" must return a status of success, warning, failure or error`);
      }
      const { status, reason = DEFAULT_REASONS[status], output } = outcome;
      return { status, reason, output: String(output ?? '') };
    },
  };
}
