import { ifFresh, MAX_AGE_MS } from '../figures';
import type { EvictionDecision, EvictionInput, MetThreshold } from './decision';
import type { PressureCondition } from './policy';
import { chooseVictim } from './ranking';

/** Which conditions hold, and which pod is to go. It is pure. A signal that is missing or stale meets no threshold. */
export function decideEviction(input: EvictionInput): EvictionDecision {
  const { policy, summary, now, monotonic = now, previous } = input;
  const met: MetThreshold[] = [];
  const metSince: EvictionDecision['metSince'] = {};
  const lastCausedAt = { ...previous?.lastCausedAt };
  let memoryMarginBytes = Infinity;

  for (const threshold of policy.thresholds) {
    const reading = ifFresh(threshold.read(summary.node), now, MAX_AGE_MS);
    if (!reading) continue;
    const { available, capacity } = reading;
    const level = threshold.level(capacity);
    const since = previous?.metSince[threshold.name];
    if (available < level + (since === undefined ? 0 : threshold.minimumReclaim(capacity))) {
      metSince[threshold.name] = since ?? monotonic;
      lastCausedAt[threshold.condition] = monotonic;
      met.push({ threshold, level, available, overdueMs: monotonic - (since ?? monotonic) - threshold.gracePeriodMs });
    } else if (threshold.resource === 'memory') memoryMarginBytes = Math.min(memoryMarginBytes, available - level);
  }

  const conditions = (Object.keys(lastCausedAt) as PressureCondition[]).filter(
    (condition) =>
      met.some(({ threshold }) => threshold.condition === condition) ||
      monotonic - lastCausedAt[condition]! < policy.transitionPeriodMs,
  );
  const decision = { conditions, memoryMarginBytes, metSince, lastCausedAt };
  const overdue = met.filter(({ overdueMs }) => overdueMs >= 0);
  // A threshold that no pod can relieve must not hide the next.
  for (const due of overdue) {
    const victim = chooseVictim(due, input);
    if (victim) return { ...decision, due, victim };
  }
  return { ...decision, due: overdue[0] };
}
