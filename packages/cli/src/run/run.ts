import { homedir } from 'node:os';
import { join } from 'node:path';
import { createAgent } from '@podwright/agent';
import { PodwrightError, type Log } from '@podwright/contracts';
import { makePrivate, userFolder } from '@podwright/control';
import { suppliedBackend, withUserPlugins, type Backend } from '@podwright/kubelet';
import { readResources, watchPaths, type Resources } from '@podwright/manifests';
import { nodeAdmission, osAdmission } from '@podwright/node';
import { podSetup } from '@podwright/pod-setup';
import { readinessPolicies } from '@podwright/readiness-policies';
import {
  createRunScope,
  createStack,
  firstPodOf,
  isHelperPod,
  jobCompleted,
  stateFolder,
  type Stack,
} from '@podwright/stack';
import { stats } from '@podwright/stats';
import { controlPlugins, limitsOf } from '../assemble';
import { EXIT, type Context } from '../context';
import type { RunFlags } from '../flags/run-flags';
import { loadPlugins } from '../load-plugins';
import { DEBUG_VERBOSITY } from '../output/agent-log';
import { textOf, toned } from '../output/screen';
import { check } from '../validate/check';
import { countOf, drawFindings, tally } from '../validate/draw-findings';
import { chooseBackend, type Choice } from './choose-backend';
import { jsonReport, withBoundedBacklog } from './report';
import { reporter } from './reporter';
import { supervise } from './supervise';
import { textReport } from './text-report';

export async function run(files: string[], flags: RunFlags, context: Context): Promise<number> {
  const { out, err, env, clock } = context;
  if (flags.watch && files.includes('-')) {
    throw new PodwrightError('invalid-argument', '--watch cannot follow standard input. Save the manifests to a file.');
  }
  const followFiles = flags.watch ? await watchPaths(files, clock) : undefined;
  const [plugins, first, scope] = await Promise.all([loadPlugins(flags), readResources(files), createRunScope()]);
  const supplied = suppliedBackend(plugins, flags);
  const { backend, failure }: Choice = supplied ? { backend: supplied } : await chooseBackend(flags, { scope, clock });

  const checked = (resources: Resources): Checked => check(resources, { backend, plugins, purpose: 'run' });
  const { plan, findings } = await checked(first);
  err.print(...drawFindings(findings));
  if (countOf(findings, 'error') > 0) {
    err.print([toned('bold', `${tally(findings)}. Nothing was started.`)]);
    return EXIT.badInput;
  }
  if (plan.workloads.length === 0 && !flags.watch && !plugins.some(({ sources }) => sources)) {
    throw new PodwrightError('invalid-argument', `There is no pod to run in ${files.join(', ')}.`);
  }
  const job = flags.until === undefined ? undefined : jobCompleted(plan, flags.until);
  if (failure) throw failure;

  const least = (flags.v ?? 0) >= DEBUG_VERBOSITY ? 'debug' : 'info';
  const pods = plan.workloads.map(firstPodOf);
  const report =
    flags.output === 'json' ? jsonReport({ out, err, least }) : textReport({ screen: out, clock, least, pods });
  const follower = reporter(withBoundedBacklog(report, out), () => out.drained());
  const folder = stateFolder({ parent: flags.rootDir ?? (await defaultRoot(backend)), backend: backend.name, scope });
  const stack = createStack(plan, {
    directory: folder.path,
    volumes: flags.volumes,
    publish: flags.publish,
    helperImage: env.PODWRIGHT_HELPER_IMAGE,
    mayChange: flags.watch,
  });
  const [history, socket] = controlPlugins('run', context, { isHelperPod, services: () => stack.plan.get().services });
  const builtIns = [
    ...[backend, folder, osAdmission(), nodeAdmission(), podSetup({ rootDirectory: folder.path })],
    ...(backend.runtime.capabilities.stats ? [stats({ rootDir: folder.path })] : []),
    ...stack.plugins,
    readinessPolicies({ sidecars: flags.readinessSidecars, terminating: flags.terminatingReadiness }),
    ...[follower, history, socket],
  ];
  const agent = createAgent({
    ...limitsOf(flags),
    plugins: withUserPlugins(builtIns, plugins),
    clock,
    log: report.log,
  });

  const ended = new AbortController();
  void followFiles?.(async () => applyEdit(await checked(await readResources(files)), stack, report.log), ended.signal);
  try {
    return await supervise({ agent, stack, job, history, report, flush: () => follower.flush() }, flags, context);
  } finally {
    ended.abort();
    report.close();
  }
}

type Checked = ReturnType<typeof check>;

/** A daemon in a virtual machine may see nothing of this one but the home folder. */
async function defaultRoot(backend: Backend): Promise<string> {
  const isRemote = await backend.isInVirtualMachine?.(AbortSignal.timeout(10_000)).catch(() => false);
  const folder = isRemote ? join(homedir(), '.cache', 'podwright', 'runs') : userFolder();
  await makePrivate(folder);
  return folder;
}

function applyEdit({ plan, findings }: Awaited<Checked>, stack: Stack, log: Log): void {
  const failed = countOf(findings, 'error') > 0;
  const shown = findings.filter(({ severity }) => severity === (failed ? 'error' : 'warning'));
  for (const line of drawFindings(shown)) log[failed ? 'error' : 'warn'](line.map(textOf).join(''));
  log.info(failed ? 'The edit is not applied. What runs is kept' : 'Applying the edited manifests');
  if (!failed) stack.plan.set(plan);
}
