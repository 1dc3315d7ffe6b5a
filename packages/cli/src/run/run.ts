import { PodwrightError } from '@podwright/contracts';
import { readManifests } from '@podwright/manifests';
import { nodeAdmission, osAdmission } from '@podwright/node';
import { podSetup } from '@podwright/pod-setup';
import { stats } from '@podwright/stats';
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
import { manifestSource } from './manifest-source';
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
  const [plugins, manifests, scope] = await Promise.all([loadPlugins(flags), readManifests(files), createRunScope()]);
  const supplied = suppliedBackend(plugins, flags);
  const { backend, failure }: Choice = supplied ? { backend: supplied } : await chooseBackend(flags, { scope, clock });

  const findings = await check(manifests, { backend, plugins, purpose: 'run' });
  err.print(...drawFindings(findings));
  if (countOf(findings, 'error') > 0) {
    err.print([toned('bold', `${tally(findings)}. Nothing was started.`)]);
    return EXIT.badInput;
  }
  if (manifests.pods.length === 0 && !plugins.some(({ sources }) => sources)) {
    throw new PodwrightError('invalid-argument', `There is no pod to run in ${files.join(', ')}.`);
  }
  if (failure) throw failure;

  const source = manifestSource(manifests);
  const { pods } = source;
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
        ...(backend.runtime.capabilities.stats ? [stats({ rootDir: folder.path })] : []),
        source,
        teller,
      ],
      extraPlugins: plugins.filter((plugin) => plugin !== backend),
    },
    context,
  );
  try {
    return await supervise({ agent, source, settled: () => teller.settled(), log: report.log }, context);
  } finally {
    report.close();
  }
}
