import { retryDelay, sleep } from '@podwright/contracts';
import type { Engine } from '../engine/engine';
import { jsonLines } from '../engine/json';
import type { Inventory } from './inventory';
import { OWNER, POD_UID } from './labels';

interface ContainerEvent {
  Actor?: { ID?: string; Attributes?: Record<string, string> };
}

const MAX_RETRY_DELAY_MS = 1000;

/** Tells of exits and removals until the signal aborts. Each time it connects it asks for a re-list. */
export async function followEvents(
  { engine, inventory }: { engine: Engine; inventory: Inventory },
  onChange: (uid?: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const { clock } = engine;
  const filters = { type: ['container'], event: ['die', 'destroy'], label: [`${OWNER}=${inventory.owner}`] };
  for (let failures = 1; !signal.aborted; failures++) {
    const began = clock.monotonic();
    try {
      // Docker answers before it subscribes. Replaying the last moment closes that gap.
      const query = { filters, since: (clock.now() / 1000).toFixed(3) };
      const stream = await engine.open({ method: 'GET', path: '/events', query }, signal);
      inventory.invalidate();
      onChange();
      for await (const { Actor } of jsonLines<ContainerEvent>(stream)) {
        inventory.invalidate(Actor?.ID);
        onChange(Actor?.Attributes?.[POD_UID]);
      }
    } catch {
      // The health check reports a daemon that is away.
    }
    if (clock.monotonic() - began > MAX_RETRY_DELAY_MS) failures = 1;
    await sleep(clock, retryDelay(failures, MAX_RETRY_DELAY_MS), signal).catch(() => {});
  }
}
