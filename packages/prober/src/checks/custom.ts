import type { ProbeHandler, ProbeOutcome, ProbeReason } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import { signalOf, type Check } from '../scheduling/attempt';
import { capped } from './exec';
import type { Reach } from './reach';

const USUAL_REASONS: Record<ProbeOutcome['status'], ProbeReason> = {
  success: 'ok',
  warning: 'ok',
  failure: 'unhealthy',
  error: 'cannot-run',
};

/** Runs somebody's own handler, and holds it to the timeout and to the shape of an outcome. */
export function customCheck(
  name: string,
  handler: ProbeHandler,
  options: unknown,
  { target, timeoutMs }: Reach,
): Check {
  return {
    limitMs: timeoutMs,
    late: { status: 'failure', reason: 'timeout', output: `${name} timed out after ${formatDuration(timeoutMs)}` },
    async run(attempt) {
      const host = target.addresses[0] ?? '';
      const outcome = await handler(options, { host, target, timeoutMs, signal: signalOf(attempt) });
      if (!Object.hasOwn(USUAL_REASONS, outcome?.status)) {
        throw new Error(`the handler "${name}" must return a status of success, warning, failure or error`);
      }
      const { status, reason = USUAL_REASONS[status], output } = outcome;
      return { status, reason, output: capped(String(output ?? '')) };
    },
  };
}
