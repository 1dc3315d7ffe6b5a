import type { Inventory } from './containers/inventory';
import type { Lifecycle } from './containers/lifecycle';
import type { PauseImage } from './containers/pause';
import type { Daemon } from './engine/daemon';
import type { Engine } from './engine/engine';
import type { Locality } from './engine/locality';
import type { DockerOptions } from './options';

/** What the runtime's calls share. */
export interface Deps {
  engine: Engine;
  daemon: Daemon;
  locality: Locality;
  inventory: Inventory;
  lifecycle: Lifecycle;
  pause: PauseImage;
  logRotation: DockerOptions['logRotation'];
}
