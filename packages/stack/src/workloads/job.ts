import { containerStatusesOf } from '@podwright/pod-model';
import type { Decision, Member } from './replicas';
import type { FailureRule, JobSpec, Workload } from './workload';

interface Tally {
  active: Member[];
  succeeded: Member[];
  /** Without those that the failure policy ignores. */
  failed: Member[];
  failedIndexes: Set<number>;
}

const FIRST_BACKOFF_MS = 10_000;
const MAX_BACKOFF_MS = 360_000;

/** The Job controller's rules. Times are on the monotonic clock. */
export function decideJob(workload: Workload, members: Member[], time: { now: number; startedAt: number }): Decision {
  const job = workload.job!;
  const indexed = job.completionMode === 'Indexed';
  // Without it the Job is a work queue, which is done once one pod has succeeded and the others have ended.
  const completions = job.completions ?? (job.parallelism === undefined ? 1 : undefined);
  const deadline = time.startedAt + (job.activeDeadlineSeconds ?? Infinity) * 1000;
  const tally = tallyOf(job, members);
  const { active, succeeded, failedIndexes } = tally;

  const complete =
    completions === undefined ? succeeded.length > 0 && active.length === 0 : succeeded.length >= completions;
  const failure = failureOf(workload, tally, { completions, overdue: !complete && time.now >= deadline });
  if (failure) return { state: 'failed', failure, create: [] };
  if (complete || meetsSuccessPolicy(job, succeeded)) return { state: 'succeeded', create: [] };

  const left = completions === undefined ? (succeeded.length > 0 ? 0 : Infinity) : completions - succeeded.length;
  const room = Math.min(workload.replicas, left) - active.length;
  const taken = new Set([...active, ...succeeded].map(({ slot }) => slot));
  const perIndex = job.backoffLimitPerIndex !== undefined;
  const create: number[] = [];
  let wakeAt = deadline;
  for (let slot = 0; create.length < room && slot < (indexed ? (completions ?? 1) : room); slot++) {
    if (indexed && (taken.has(slot) || failedIndexes.has(slot))) continue;
    const retryAt = backoffEnd(perIndex ? members.filter((member) => member.slot === slot) : members);
    if (retryAt <= time.now) create.push(slot);
    else wakeAt = Math.min(wakeAt, retryAt);
    if (retryAt > time.now && !perIndex) break;
  }
  return { state: 'starting', create, wakeAt: Number.isFinite(wakeAt) ? wakeAt : undefined };
}

const hasFailed = ({ finishedAt, status }: Member): boolean =>
  finishedAt !== undefined && status?.phase !== 'Succeeded';

function tallyOf(job: JobSpec, members: Member[]): Tally {
  const failed = members.filter((member) => hasFailed(member) && actionFor(job, member) !== 'Ignore');
  const exhausts = (member: Member): boolean =>
    actionFor(job, member) === 'FailIndex' ||
    failed.filter(({ slot }) => slot === member.slot).length > job.backoffLimitPerIndex!;
  return {
    active: members.filter(({ finishedAt }) => finishedAt === undefined),
    succeeded: members.filter((member) => member.finishedAt !== undefined && !hasFailed(member)),
    failed,
    failedIndexes: new Set(
      job.backoffLimitPerIndex === undefined ? [] : failed.filter(exhausts).map(({ slot }) => slot),
    ),
  };
}

function failureOf(
  { job = {}, template }: Workload,
  { active, succeeded, failed, failedIndexes }: Tally,
  { completions, overdue }: { completions?: number; overdue: boolean },
): Decision['failure'] {
  const fatal = failed.find((member) => actionFor(job, member) === 'FailJob');
  if (fatal) return { reason: 'PodFailurePolicy', message: `Pod ${fatal.pod.metadata.name} matched a FailJob rule` };
  if (overdue) return { reason: 'DeadlineExceeded', message: 'Job was active longer than specified deadline' };

  const restartsInPlace = template.spec.restartPolicy === 'OnFailure';
  const defaultLimit =
    job.backoffLimitPerIndex !== undefined ? Infinity : restartsInPlace || job.podFailurePolicy ? 6 : 0;
  const limit = job.backoffLimit ?? defaultLimit;
  if (failed.length > limit || (restartsInPlace && active.reduce((sum, each) => sum + crashesOf(each), 0) > limit)) {
    return { reason: 'BackoffLimitExceeded', message: 'Job has reached the specified backoff limit' };
  }
  if (failedIndexes.size > (job.maxFailedIndexes ?? Infinity)) {
    return { reason: 'MaxFailedIndexesExceeded', message: 'Job has exceeded the maximal number of failed indexes' };
  }
  if (failedIndexes.size > 0 && failedIndexes.size + succeeded.length === completions) {
    return { reason: 'FailedIndexes', message: `Job has failed indexes: ${[...failedIndexes].join(', ')}` };
  }
  return undefined;
}

/** Counts exits, where a cluster counts restarts and so stops the last attempt as it begins. */
function crashesOf({ pod, status }: Member): number {
  const sidecars = pod.spec.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];
  return containerStatusesOf(status).reduce((sum, { name, restartCount, state, lastState }) => {
    const exit = state.waiting ? lastState.terminated : state.terminated;
    // A sidecar that is stopped after the work is done may well exit with an error.
    const isDown = !!exit?.exitCode && !sidecars.some((sidecar) => sidecar.name === name);
    return sum + restartCount + Number(isDown);
  }, 0);
}

function actionFor({ podFailurePolicy }: JobSpec, { status }: Member): FailureRule['action'] | undefined {
  const matches = ({ onExitCodes, onPodConditions = [] }: FailureRule): boolean =>
    onPodConditions.some((wanted) =>
      status?.conditions?.some((each) => each.type === wanted.type && each.status === (wanted.status ?? 'True')),
    ) ||
    containerStatusesOf(status).some(({ name, state: { terminated } }) => {
      if (!onExitCodes || !terminated?.exitCode || (onExitCodes.containerName ?? name) !== name) return false;
      return onExitCodes.values.includes(terminated.exitCode) === (onExitCodes.operator === 'In');
    });
  return podFailurePolicy?.rules?.find(matches)?.action;
}

function meetsSuccessPolicy({ successPolicy }: JobSpec, succeeded: Member[]): boolean {
  return (successPolicy?.rules ?? []).some(({ succeededIndexes, succeededCount }) => {
    if (!succeededIndexes) return succeeded.length >= (succeededCount ?? Infinity);
    const ranges = succeededIndexes.split(',').map((range) => range.split('-').map(Number));
    const within = succeeded.filter(({ slot }) => ranges.some((range) => slot >= range[0]! && slot <= range.at(-1)!));
    return within.length >= (succeededCount ?? ranges.reduce((sum, range) => sum + range.at(-1)! - range[0]! + 1, 0));
  });
}

/** The wait doubles with each failure since the last success. */
function backoffEnd(members: Member[]): number {
  const finished = members.filter(({ finishedAt }) => finishedAt !== undefined);
  finished.sort((a, b) => a.finishedAt! - b.finishedAt!);
  const failures = finished.length - 1 - finished.findLastIndex((member) => !hasFailed(member));
  if (failures === 0) return -Infinity;
  return finished.at(-1)!.finishedAt! + Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), MAX_BACKOFF_MS);
}
