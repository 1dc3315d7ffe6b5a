import { ask } from '@podwright/control/client';
import type { Explanation } from '@podwright/insight';
import { EXIT, type Context } from '../context';
import { chooseContainer } from './choose-container';
import { drawExplanation } from './draw-explanation';
import { findPod, type AskFlags } from './find-pods';

export interface ExplainFlags extends AskFlags {
  container?: string;
}

export async function explain(name: string, flags: ExplainFlags, context: Context): Promise<number> {
  const { out } = context;
  const { pod, peer } = await findPod(name, flags, context);
  const only = flags.container && chooseContainer(pod, flags.container);
  const concerns = ({ container }: { container?: string }): boolean => !only || !container || container === only;

  for await (const whole of ask<Explanation>(peer, { ask: 'explain', uid: pod.metadata.uid })) {
    const explanation = {
      ...whole,
      timeline: whole.timeline.filter(concerns),
      probes: whole.probes.filter(concerns),
      lastOutput: whole.lastOutput?.filter(concerns),
    };
    if (flags.output === 'json') out.printJson(explanation, 2);
    else out.print(...drawExplanation(explanation, out.columns));
  }
  return EXIT.ok;
}
