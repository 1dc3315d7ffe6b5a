import {
  messageOf,
  PodwrightError,
  STATS,
  type Plugin,
  type PluginHost,
  type Pod,
  type PodRef,
} from '@podwright/contracts';
import { containerStatusesOf, instanceIdOf } from '@podwright/pod-model';
import { linesOf } from './log-lines';
import type { LogsRequest } from './protocol';
import { listen, type Answer } from './server';
import { runSession, type ToDirectStreams } from './session';
import { measurePods } from './usage';

export interface ControlOptions {
  kind: 'run' | 'agent';
  folder: string;
  /** What it explains is sent as JSON, as are the Services. */
  history: { explain(uid: string): unknown };
  /** What a run has beside its pods. */
  stack?: { isHelperPod: (pod: PodRef) => boolean; services: () => unknown[] };
  /** Called for each `exec` or `dial` on a runtime that has a streaming server of its own. */
  toDirectStreams: ToDirectStreams;
}

/** Answers `podwright get`, `exec` and the like. Pods matter more than these, so they run even if it cannot listen. */
export function controlSocket({ kind, folder, history, stack, toDirectStreams }: ControlOptions): Plugin {
  let close: (() => Promise<void>) | undefined;

  function answer(host: PluginHost, ...[request, { input, signal }]: Parameters<Answer>): ReturnType<Answer> {
    if (request.ask === 'pods')
      return host.pods.list().flatMap(({ pod }) => (stack?.isHelperPod(pod.metadata) ? [] : pod));
    if (request.ask === 'usage') return measurePods(host, signal);
    if (request.ask === 'services') return stack?.services() ?? [];
    const view = host.pods.get(request.uid);
    if (!view) throw new PodwrightError('not-found', 'The pod has just gone.');
    if (request.ask === 'explain') return [history.explain(request.uid)];
    if (request.ask !== 'logs')
      return runSession(request, { runtime: host.runtime, toDirectStreams, view, input, signal });
    if (!host.runtime.logs) throw new PodwrightError('unsupported', 'This runtime keeps no logs.');
    const { follow, tail, since } = request;
    return linesOf(host.runtime.logs(instanceOf(view.pod, request), { follow, tail, since, signal }));
  }

  return {
    name: 'control-socket',
    wants: [STATS],
    async start(host) {
      try {
        const name = `${kind}-${process.pid}`;
        close = await listen({ folder, name, answer: (...call) => answer(host, ...call) });
      } catch (error) {
        host.log.warn(`podwright get, logs and explain will not find this ${kind}: ${messageOf(error)}`);
      }
    },
    stop: () => close?.(),
  };
}

function instanceOf(pod: Pod, { container, previous }: LogsRequest): string {
  const status = containerStatusesOf(pod.status).find(({ name }) => name === container);
  const last = status?.lastState.terminated?.containerID;
  // While a container backs off, its log is that of the instance that crashed.
  const id = previous || status?.state.waiting ? last : status?.containerID;
  if (id) return instanceIdOf(id);
  const where = `Container ${container} of pod ${pod.metadata.name}`;
  if (previous) throw new PodwrightError('not-found', `${where} has not restarted, so it has no previous log.`);
  const why = status?.state.waiting?.reason ?? 'waiting';
  throw new PodwrightError(
    'not-found',
    `${where} has not started (${why}). Try: podwright explain ${pod.metadata.name}`,
  );
}
