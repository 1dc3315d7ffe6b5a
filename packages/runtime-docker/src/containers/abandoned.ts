import type { RunScope } from '@podwright/contracts';
import type { Engine } from '../engine/engine';
import { ownerOfContainer, OWNER, runIdOf } from './labels';
import { removeContainer } from './lifecycle';

/** Removes the containers of runs that are known to have died, and resolves to how many there were. */
export async function removeAbandoned(engine: Engine, scope: RunScope, signal: AbortSignal): Promise<number> {
  const listed = await engine.call(signal, (docker, abortSignal) =>
    docker.listContainers({ all: true, filters: { label: [OWNER] }, abortSignal }),
  );
  const byRun = new Map<string, string[]>();
  for (const { Id, Names, Labels } of listed) {
    const run = runIdOf(ownerOfContainer(Names?.[0], Labels) ?? '');
    if (run !== undefined && run !== scope.id) byRun.set(run, [...(byRun.get(run) ?? []), Id]);
  }
  let removed = 0;
  for (const [run, ids] of byRun) {
    if (!(await scope.isAbandoned(run))) continue;
    for (const id of ids) await removeContainer(engine, id, signal);
    removed += ids.length;
  }
  return removed;
}
