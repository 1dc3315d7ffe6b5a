import type { Clock } from '@podwright/contracts';

const PING_MS = 5000;

/** A connection that is not being read does not show that its caller has gone. Writing to it does. */
export async function pingWhilePaused(room: Promise<void>, clock: Clock, ping: () => void): Promise<void> {
  const again = (): void => {
    ping();
    cancel = clock.after(PING_MS, again);
  };
  let cancel = clock.after(PING_MS, again);
  await room;
  cancel();
}
