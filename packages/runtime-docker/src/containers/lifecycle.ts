import { hasCode, PodwrightError, withDeadline, type ResourceLimits } from '@podwright/contracts';
import type { ContainerCreateOptions } from 'dockerode';
import type { Engine } from '../engine/engine';
import { ignoring } from '../engine/errors';
import { requestJson } from '../engine/json';
import type { Inventory } from './inventory';
import type { Identity } from './labels';
import { limitsOf } from './specs';

/** The life of one Docker container, be it a pod's pause container or one of its instances. */
export interface Lifecycle {
  create(identity: Identity, spec: ContainerCreateOptions, signal: AbortSignal): Promise<string>;
  start(id: string, signal: AbortSignal): Promise<void>;
  update(id: string, resources: ResourceLimits, signal: AbortSignal): Promise<void>;
  stop(id: string, options: { graceMs: number; signal: AbortSignal }): Promise<void>;
  remove(id: string, signal: AbortSignal): Promise<void>;
}

export function createLifecycle(engine: Engine, inventory: Inventory): Lifecycle {
  // Many programs take a second SIGTERM as an order to quit at once.
  const signalled = new Set<string>();

  async function send(id: string, name: string, signal: AbortSignal): Promise<void> {
    try {
      await engine.call(signal, (docker, abortSignal) => docker.getContainer(id).kill({ signal: name, abortSignal }));
    } catch (error) {
      // One that has exited is a 409, but one that is just exiting can be a 500.
      if (!hasCode(error, 'conflict', 'operation-failed') || (await inventory.inspect(id, signal)).running) throw error;
    }
  }

  /** Docker's own `stop` counts in whole seconds, and an earlier version's cannot be cancelled. */
  async function stop(id: string, graceMs: number, signal: AbortSignal): Promise<void> {
    const { stopSignal } = await inventory.get(id, signal);
    if (graceMs > 0) {
      if (!signalled.has(id)) {
        signalled.add(id);
        await send(id, stopSignal, signal).catch((error: unknown) => {
          signalled.delete(id);
          throw error;
        });
      }
      const grace = { clock: engine.clock, ms: graceMs, signal, what: 'Stopping' };
      const exited = await withDeadline(grace, (within) => waitUntil(engine, id, 'not-running', within)).catch(
        ignoring('timeout'),
      );
      if (exited) return;
    }
    inventory.expectKill(id);
    await send(id, 'SIGKILL', signal);
    await waitUntil(engine, id, 'not-running', signal);
  }

  return {
    async create({ name, labels }, spec, signal) {
      const body = { ...spec, Labels: { ...spec.Labels, ...labels } };
      const request = { method: 'POST', path: '/containers/create', query: { name }, body } as const;
      return (await requestJson<{ Id: string }>(engine, request, signal)).Id;
    },
    async start(id, signal) {
      const { status, instance } = await inventory.get(id, signal);
      // Docker would run an exited container again, and one instance is one run.
      if (status !== 'created' || instance?.exit)
        throw new PodwrightError('conflict', `Container ${id} was started before`);
      await engine
        .call(signal, (docker, abortSignal) => docker.getContainer(id).start({ abortSignal }).catch(unlessStarted))
        .finally(() => inventory.invalidate(id));
    },
    async update(id, resources, signal) {
      await inventory.get(id, signal);
      await requestJson(
        engine,
        { method: 'POST', path: `/containers/${id}/update`, body: limitsOf(resources) },
        signal,
      );
    },
    async stop(id, { graceMs, signal }) {
      await stop(id, graceMs, signal)
        .catch(ignoring('not-found'))
        .finally(() => inventory.invalidate(id));
      signalled.delete(id);
    },
    async remove(id, signal) {
      if (await inventory.get(id, signal).catch(ignoring('not-found'))) {
        await removeContainer(engine, id, signal).finally(() => inventory.invalidate(id));
      }
      signalled.delete(id);
    },
  };
}

/** 304 answers a start that an overlapping call has already made. */
function unlessStarted(error: { statusCode?: number } & Error): void {
  if (error.statusCode !== 304) throw error;
}

interface WaitAnswer {
  StatusCode: number;
  Error?: { Message?: string } | null;
}

async function waitUntil(
  engine: Engine,
  id: string,
  condition: 'not-running' | 'removed',
  signal: AbortSignal,
): Promise<WaitAnswer> {
  const request = { method: 'POST', path: `/containers/${id}/wait`, query: { condition } } as const;
  const answer = await requestJson<WaitAnswer>(engine, request, signal);
  // The 200 goes out before the wait. An error beside a real exit code is only what the container once failed with.
  const failure = (condition === 'removed' || answer.StatusCode < 0) && answer.Error?.Message;
  if (failure) throw new PodwrightError('operation-failed', `Container ${id} is still there: ${failure}`);
  return answer;
}

/** Kills and removes it, with the anonymous volumes of its image. The caller has checked whose it is. */
export async function removeContainer(engine: Engine, id: string, signal: AbortSignal): Promise<void> {
  await engine
    .call(signal, (docker, abortSignal) => {
      const options = { force: true, v: true, abortSignal };
      return docker.getContainer(id).remove(options);
    })
    .catch((error: Error) => {
      if (hasCode(error, 'conflict') && /in progress/.test(error.message))
        return waitUntil(engine, id, 'removed', signal);
      throw error;
    })
    .catch(ignoring('not-found'));
}
