import { withDeadline, type ObservedPod, type PluginHost } from '@podwright/contracts';

/** What the runtime holds, or holds of one pod, within a deadline. */
export function listPods({ clock, runtime, signal }: PluginHost, uid?: string): Promise<ObservedPod[]> {
  return withDeadline({ clock, signal, ms: 60_000, what: 'Listing pods' }, (signal) => runtime.list({ uid, signal }));
}
