import { randomUUID } from 'node:crypto';
import { PodwrightError, type Plugin, type Pod } from '@podwright/contracts';
import { readManifests, type Manifests } from '@podwright/manifests';
import { nodeAdmission, osAdmission } from '@podwright/node';
import { podSetup } from '@podwright/pod-setup';
import { assemble } from '../assemble';
import { suppliedBackend } from '../backends';
import { EXIT, type Context } from '../context';
import type { PodFlags } from '../flags/pod-flags';
import { loadPlugins } from '../load-plugins';
import { DEBUG_VERBOSITY } from '../output/agent-log';
import { toned } from '../output/screen';
import { check } from '../validate/check';
import { countOf, drawFindings, tally } from '../validate/draw-findings';
import { chooseBackend, type Choice } from './choose-backend';
import { jsonReport } from './report';
import { reporter } from './reporter';
import { createRunScope } from './scope';
import { stateFolder } from './state-folder';
import { supervise } from './supervise';
import { textReport } from './text-report';

export interface RunFlags extends PodFlags {
  output: 'text' | 'json';
  rootDir?: string;
  v?: number;
}

export async function run(files: string[], flags: RunFlags, context: Context): Promise<number> {
  const { out, err, clock } = context;
  const [plugins, manifests, scope] = await Promise.all([
    loadPlugins(flags.plugin),
    readManifests(files),
    createRunScope(),
  ]);
  const supplied = suppliedBackend(plugins, flags);
  const { backend, failure }: Choice = supplied ? { backend: supplied } : await chooseBackend(flags, { scope, clock });

  const findings = await check(manifests, { runtime: backend.runtime, plugins, purpose: 'run' });
  err.print(...drawFindings(findings));
  if (countOf(findings, 'error') > 0) {
    err.print([toned('bold', `${tally(findings)}. Nothing was started.`)]);
    return EXIT.badInput;
  }
  if (manifests.pods.length === 0 && !plugins.some(({ sources }) => sources)) {
    throw new PodwrightError('invalid-argument', `There is no pod to run in ${files.join(', ')}.`);
  }
  if (failure) throw failure;

  const pods = manifests.pods.map(({ pod }) => freshCopy(pod));
  const least = (flags.v ?? 0) >= DEBUG_VERBOSITY ? 'debug' : 'info';
  const report =
    flags.output === 'json' ? jsonReport({ out, err, least }) : textReport({ screen: out, clock, least, pods });
  const teller = reporter(report, () => out.drained());
  const folder = stateFolder({ parent: flags.rootDir, backend: backend.name, scope });
  const agent = assemble(
    {
      kind: 'run',
      flags,
      log: report.log,
      plugins: [
        backend,
        folder,
        osAdmission(),
        nodeAdmission(),
        podSetup({ rootDirectory: folder.path }),
        manifestSource(pods, manifests),
        teller,
      ],
      extraPlugins: plugins.filter((plugin) => plugin !== backend),
    },
    context,
  );
  try {
    const uids = pods.map(({ metadata }) => metadata.uid);
    return await supervise({ agent, uids, settled: () => teller.settled(), log: report.log }, context);
  } finally {
    report.close();
  }
}

/** A runtime knows a pod by its UID, and two runs of one manifest must not meet. What a cluster once noted is dropped. */
function freshCopy({ status, ...pod }: Pod): Pod {
  const { deletionTimestamp, deletionGracePeriodSeconds, creationTimestamp, ...metadata } = pod.metadata;
  return { ...pod, metadata: { ...metadata, uid: randomUUID() } };
}

function manifestSource(pods: Pod[], { objects }: Manifests): Plugin {
  return { name: 'manifests', objects, sources: [{ name: 'run', start: (feed) => feed.replace(pods) }] };
}
