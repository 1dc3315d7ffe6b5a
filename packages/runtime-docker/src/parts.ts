import type { Inventory } from './containers/inventory';
import type { Lifecycle } from './containers/lifecycle';
import type { PauseImage } from './containers/pause';
import type { Daemon } from './engine/daemon';
import type { Engine } from './engine/engine';
import type { Reach } from './engine/reach';
import type { DockerOptions } from './options';

/** What the runtime's calls are built from. */
export interface Parts {
  engine: Engine;
  daemon: Daemon;
  reach: Reach;
  inventory: Inventory;
  lifecycle: Lifecycle;
  pause: PauseImage;
  logRotation: DockerOptions['logRotation'];
}
