import { loadBackend, suppliedBackend } from '@podwright/kubelet';
import { readResources } from '@podwright/manifests';
import { EXIT, type Context } from '../context';
import type { PluginFlags, RuntimeName } from '../flags/pod-flags';
import { loadPlugins } from '../load-plugins';
import { plural } from '../output/layout';
import { toned } from '../output/screen';
import { check } from './check';
import { countOf, drawFindings, tally } from './draw-findings';

export interface ValidateFlags extends PluginFlags {
  strict?: boolean;
  runtime?: RuntimeName;
  output: 'text' | 'json';
}

export async function validate(files: string[], flags: ValidateFlags, { out, err }: Context): Promise<number> {
  const plugins = await loadPlugins(flags);
  const backend = suppliedBackend(plugins, flags) ?? (await loadBackend(flags.runtime ?? 'cri'));
  const manifests = await readResources(files);
  const { findings } = await check(manifests, { backend, plugins, purpose: 'validate' });
  const valid = countOf(findings, 'error') === 0;
  const ok = valid && !(flags.strict && countOf(findings, 'warning') > 0);

  if (flags.output === 'json') {
    out.printJson({ ok, pods: manifests.pods.length, findings }, 2);
  } else {
    err.print(...drawFindings(findings));
    const count = tally(findings);
    if (ok) out.print([toned('green', `${plural(manifests.pods.length, 'valid pod')}${count && `, with ${count}`}.`)]);
    else err.print([toned('bold', valid ? `${count}, which --strict does not allow.` : `${count}.`)]);
  }
  return ok ? EXIT.ok : EXIT.badInput;
}
