import type { Clock, RunScope } from '@podwright/contracts';
import type { Inventory } from './inventory';
import type { CriClient } from './wire/client';

/** What the parts of one CRI runtime share. */
export interface Context {
  client: CriClient;
  inventory: Inventory;
  clock: Clock;
  scope?: RunScope;
}
