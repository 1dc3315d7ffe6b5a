import type { Plan } from '../plan';
import { findNamed, keyOf } from '../resource';
import type { WorkloadStatus } from '../workloads/controller';

/** What a run can wait for, with `workloads.waitFor`. */
export interface Goal {
  /** Whether it has been reached, or can no longer be. Nothing while that is open. */
  check: (statuses: WorkloadStatus[]) => boolean | undefined;
  /** Those that keep it from being reached. */
  blockers(statuses: WorkloadStatus[]): WorkloadStatus[];
}

const isUp = ({ state }: WorkloadStatus): boolean => state === 'ready' || state === 'succeeded';
const hasFailed = ({ state }: WorkloadStatus): boolean => state === 'failed';

/** Every Job has completed, and every other pod is Ready or has succeeded. */
export const allUp: Goal = {
  check: (all) => (all.some(hasFailed) ? false : (all.length > 0 && all.every(isUp)) || undefined),
  blockers: (all) => all.filter((each) => !isUp(each)),
};

/** Nothing runs or will, and nothing has failed. */
export const allSucceeded: Goal = {
  check: (all) => (all.every(({ ended }) => ended) ? !all.some(hasFailed) : undefined),
  blockers: (all) => all.filter(({ state }) => state !== 'succeeded'),
};

/** Takes `NAME` or `NAMESPACE/NAME`, and throws `invalid-argument` if the plan does not run such a Job. */
export function jobCompleted({ workloads }: Plan, name: string): Goal {
  const jobs = workloads.filter(({ job }) => job).sort((a, b) => Number(b.kind === 'Job') - Number(a.kind === 'Job'));
  const job = findNamed(jobs, name, 'Job');
  const isIt = (status: WorkloadStatus): boolean => status.kind === job.kind && keyOf(status) === keyOf(job);
  return {
    check(all) {
      const state = all.find(isIt)?.state;
      return state === 'succeeded' || state === 'failed' ? state === 'succeeded' : undefined;
    },
    blockers: (all) => allUp.blockers(all),
  };
}
