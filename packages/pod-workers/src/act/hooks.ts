import { hasCode, messageOf, sleep, type LifecycleHandler } from '@podwright/contracts';
import type { ActionOf } from '../plan/action';
import { probeTarget } from '../probes/probe-target';
import type { Fact } from '../state/apply';
import { currentInstance } from '../state/record';
import { podContainer, type ActContext } from './context';
import { readyToStop } from './stop-container';

export async function postStart(context: ActContext, { container, id }: ActionOf<'post-start'>): Promise<Fact[]> {
  const fault = await faultOf(context, container, id, 'postStart');
  if (currentInstance(context.state().record, container)?.id !== id) return [];
  if (fault === undefined) return [{ kind: 'post-start-returned', id }];
  context.event({ type: 'Warning', reason: 'FailedPostStartHook', container, message: 'PostStartHook failed' });
  const message = `Killed: its postStart hook failed: ${fault}`;
  return [{ kind: 'stop-requested', id, cause: { kind: 'post-start-hook', message } }];
}

export async function preStop(context: ActContext, { container, id }: ActionOf<'pre-stop'>): Promise<Fact[]> {
  await readyToStop(context);
  if ((await faultOf(context, container, id, 'preStop')) !== undefined) {
    context.event({ type: 'Warning', reason: 'FailedPreStopHook', container, message: 'PreStopHook failed' });
  }
  return [{ kind: 'pre-stop-returned', id }];
}

/** Runs a hook, and resolves to what went wrong, if anything did. */
async function faultOf(
  context: ActContext,
  name: string,
  id: string,
  hook: 'postStart' | 'preStop',
): Promise<string | undefined> {
  const handler = podContainer(context, name).container.lifecycle?.[hook] ?? {};
  try {
    await runHook(context, name, id, handler);
    return undefined;
  } catch (error) {
    context.signal.throwIfAborted();
    // A runtime that does not answer says nothing about the container, which must not be killed for it.
    if (hook === 'postStart' && handler.exec && hasCode(error, 'unavailable')) throw error;
    return messageOf(error).slice(0, 512);
  }
}

async function runHook(context: ActContext, name: string, id: string, handler: LifecycleHandler): Promise<void> {
  const { deps, state, signal } = context;
  if (handler.sleep) return sleep(deps.clock, handler.sleep.seconds * 1000, signal);
  if (handler.httpGet) {
    const target = probeTarget(deps, state().record.sandbox, podContainer(context, name).container.ports);
    const { fellBackToHttp } = await deps.prober.callHook(handler.httpGet, target, signal);
    const message = 'request to HTTPS lifecycle hook got HTTP response, retry with HTTP succeeded';
    if (fellBackToHttp) context.event({ type: 'Warning', reason: 'LifecycleHTTPFallback', container: name, message });
    return;
  }
  if (!handler.exec) throw new Error('a hook can be exec, httpGet or sleep');
  if (!deps.runtime.exec) throw new Error('this runtime cannot run a command in a container');
  const { exitCode, output } = await deps.runtime.exec(id, handler.exec.command ?? [], { signal });
  if (exitCode !== 0) throw new Error(`its command exited with ${exitCode}${output && `: ${output.trim()}`}`);
}
