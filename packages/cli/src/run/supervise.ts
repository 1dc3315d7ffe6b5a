import type { Agent } from '@podwright/agent';
import type { History } from '@podwright/insight';
import { formatDuration, isConditionTrue } from '@podwright/pod-model';
import {
  allSucceeded,
  allUp,
  startHostCommand,
  type Goal,
  type HostCommand,
  type Stack,
  type WorkloadStatus,
} from '@podwright/stack';
import { EXIT, type Context } from '../context';
import type { RunFlags } from '../flags/run-flags';
import { interrupts } from '../interrupts';
import { labelOf } from '../output/pod-summary';
import type { Report } from './report';

export interface Supervision {
  agent: Agent;
  stack: Stack;
  /** That of `--until`. */
  job?: Goal;
  history: Pick<History, 'explain'>;
  report: Report;
  /** Resolves once all that has happened is reported. */
  flush: () => Promise<void>;
}

const NEVER = new Promise<never>(() => {});

/** Runs the agent until the run has its result or the user stops it, and resolves to the exit code. */
export async function supervise(run: Supervision, flags: RunFlags, context: Context): Promise<number> {
  const { agent, stack, job, report, flush } = run;
  const { workloads } = stack;
  const { out, err, env, clock } = context;
  const nextInterrupt = interrupts(context, { ignoreEcho: out.interactive || err.interactive });
  const step = (message: string): Promise<NodeJS.Signals> => nextInterrupt(() => report.log.info(message));
  const graceful = step('Stopping the pods. Ctrl-C again cuts their grace period short');
  const forced = step('Cutting the grace period short. Ctrl-C again leaves at once');
  const abandoned = step('Leaving. The next podwright run removes what is left');
  let stopping = false;
  let command: HostCommand | undefined;
  let cancelTimeout = (): void => {};

  const timedOut = new Promise<number>((resolve) => {
    if (!flags.timeout) return;
    const why = `${job ? `job/${flags.until} had not ended` : 'Not all was Ready'} after ${formatDuration(flags.timeout)}`;
    cancelTimeout = clock.after(flags.timeout, () => resolve(explainFailure(why, job ?? allUp, run)));
  });

  async function result(): Promise<number> {
    const hasOwnPods = stack.plan.get().workloads.length > 0;
    await agent.start();
    if (job) return (await workloads.waitFor(job.check)) ? EXIT.ok : EXIT.failed;
    if (flags.then === undefined) {
      void workloads.waitFor((all) => allUp.check(all) || undefined).then(() => cancelTimeout());
      if (flags.watch || !hasOwnPods) return NEVER;
      return (await workloads.waitFor(allSucceeded.check)) ? EXIT.ok : EXIT.failed;
    }
    const isUp = await workloads.waitFor(allUp.check);
    cancelTimeout();
    if (!isUp && !stopping) return explainFailure('The command is not run, because not all came up', allUp, run);
    await flush();
    if (stopping) return NEVER;
    report.close();
    const stdout = flags.output === 'json' ? err : out;
    command = startHostCommand(flags.then, { ports: stack.ports.list(), stdout, stderr: err, env, clock });
    return command.exited;
  }

  async function resultIfStopped(cause: NodeJS.Signals): Promise<number> {
    void forced.then(() => command?.kill('SIGKILL'));
    command?.kill(cause === 'SIGINT' ? cause : 'SIGTERM');
    if (command) return command.exited;
    const hasFailed = workloads.list().some(({ state }) => state === 'failed');
    return job || flags.then !== undefined || hasFailed ? EXIT.failed : EXIT.ok;
  }

  const exitCode = await Promise.race([result(), timedOut, graceful.then(resultIfStopped)]).finally(() => {
    stopping = true;
    cancelTimeout();
  });

  async function stop(): Promise<number> {
    // Logs are read to their end before the containers go, and the helper serves the pods for as long as they run.
    await Promise.race([workloads.stopPods().then(flush), forced]);
    await Promise.race([agent.terminatePods(), forced.then(() => agent.terminatePods({ graceSeconds: 0 }))]);
    await flush();
    await agent.stop();
    return exitCode;
  }
  return Promise.race([stop(), abandoned.then(() => EXIT.failed)]);
}

/** Prints `explain`'s sentence for each pod that is in the goal's way. */
function explainFailure(headline: string, goal: Goal, { agent, stack, history, report }: Supervision): number {
  const sentencesOf = (workload: WorkloadStatus): string[] => {
    const ofPods = workload.pods.flatMap((uid) => {
      const pod = agent.pods.get(uid)?.pod;
      if (!pod || pod.status.phase === 'Succeeded' || isConditionTrue(pod.status, 'Ready')) return [];
      const [label, summary] = [labelOf(pod.metadata), history.explain(uid)?.summary ?? 'it has no status yet'];
      return summary.startsWith(`${label} `) ? summary : `${label}: ${summary}`;
    });
    const own = workload.message ?? (ofPods.length === 0 && 'it is still running');
    return [...(own ? [`${workload.kind} ${labelOf(workload)}: ${own}`] : []), ...ofPods];
  };
  for (const line of [headline, ...goal.blockers(stack.workloads.list()).flatMap(sentencesOf)]) report.log.error(line);
  return EXIT.failed;
}
