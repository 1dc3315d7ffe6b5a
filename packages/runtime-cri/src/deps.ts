import type { Clock, RunScope } from '@podwright/contracts';
import type { CriClient } from './client';
import type { Inventory } from './inventory';

/** What the parts of one CRI runtime share. */
export interface Deps {
  client: CriClient;
  inventory: Inventory;
  clock: Clock;
  scope?: RunScope;
}
