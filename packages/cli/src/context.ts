import type { Readable } from 'node:stream';
import type { Clock } from '@podwright/contracts';
import type { Screen } from './output/screen';

/** What a subcommand takes from the process that it runs in. */
export interface Context {
  /** Defaults to the process's standard input. */
  stdin?: Readable;
  out: Screen;
  err: Screen;
  env: NodeJS.ProcessEnv;
  clock: Clock;
  /** Calls back for each request to stop: a signal, or standard output's reader leaving. Until then, those end the process. */
  onInterrupt(callback: (cause: NodeJS.Signals) => void): void;
}

export const EXIT = { ok: 0, failed: 1, badInput: 2 } as const;
