import { hasCode, messageOf, sleep, type LifecycleHandler } from '@podwright/contracts';
import type { ActionOf } from '../plan/action';
import { runOf } from '../record/record';
import { probeTarget } from '../worker/probe-target';
import { subjectOf, type ActContext } from './context';
import { readyToStop } from './stop-container';

export async function postStart(context: ActContext, { container, id }: ActionOf<'post-start'>): Promise<void> {
  const fault = await faultOf(context, container, id, 'postStart');
  const run = runOf(context.state.record, container);
  if (run?.id !== id) return;
  if (fault === undefined) {
    run.hooked = true;
    return;
  }
  context.event({ type: 'Warning', reason: 'FailedPostStartHook', container, message: 'PostStartHook failed' });
  context.state.verdicts.set(id, { kind: 'post-start-hook', message: `Killed: its postStart hook failed: ${fault}` });
}

export async function preStop(context: ActContext, { container, id }: ActionOf<'pre-stop'>): Promise<void> {
  await readyToStop(context);
  if ((await faultOf(context, container, id, 'preStop')) !== undefined) {
    context.event({ type: 'Warning', reason: 'FailedPreStopHook', container, message: 'PreStopHook failed' });
  }
  const run = runOf(context.state.record, container);
  if (run?.id === id && run.stop) run.stop.hooked = true;
}

/** Runs a hook, and resolves to what went wrong, if anything did. */
async function faultOf(
  context: ActContext,
  name: string,
  id: string,
  hook: 'postStart' | 'preStop',
): Promise<string | undefined> {
  const handler = subjectOf(context, name).container.lifecycle?.[hook] ?? {};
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
  const { around, state, signal } = context;
  if (handler.sleep) return sleep(around.clock, handler.sleep.seconds * 1000, signal);
  if (handler.httpGet) {
    const target = probeTarget(around, state.record.sandbox, subjectOf(context, name).container.ports);
    const { fellBackToHttp } = await around.prober.callHook(handler.httpGet, target, signal);
    const message = 'request to HTTPS lifecycle hook got HTTP response, retry with HTTP succeeded';
    if (fellBackToHttp) context.event({ type: 'Warning', reason: 'LifecycleHTTPFallback', container: name, message });
    return;
  }
  if (!handler.exec) throw new Error('a hook can be exec, httpGet or sleep');
  if (!around.runtime.exec) throw new Error('this runtime cannot run a command in a container');
  const { exitCode, output } = await around.runtime.exec(id, handler.exec.command ?? [], { signal });
  if (exitCode !== 0) throw new Error(`its command exited with ${exitCode}${output && `: ${output.trim()}`}`);
}
