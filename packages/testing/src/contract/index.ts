import { setMaxListeners } from 'node:events';
import { systemClock, withDeadline } from '@podwright/contracts';
import { containerChecks } from './container-checks';
import { featureChecks } from './feature-checks';
import type { RuntimeFixture } from './fixture';
import { insideChecks } from './inside-checks';
import { outputChecks } from './output-checks';
import { sandboxChecks } from './sandbox-checks';
import { streamChecks } from './stream-checks';
import { createCheckContext, type Check } from './check-context';

export type { ContractProgram, RuntimeFixture } from './fixture';

export interface ContractCheck {
  /** Reads on from "A runtime". */
  name: string;
  /** Rejects if the runtime breaks the rule. It runs on real time, and gives up after a minute. */
  run: () => Promise<void>;
}

async function runCheck(check: Check, fixture: RuntimeFixture): Promise<void> {
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  const context = await createCheckContext(fixture, ended.signal);
  try {
    await withDeadline({ clock: systemClock, ms: 60_000, what: 'The check' }, () => check.run(context));
  } finally {
    ended.abort();
    await context.cleanUp();
  }
}

/** What this runtime owes, given the capabilities and optional methods that it has. For any test framework, or none. */
export function runtimeContract(fixture: RuntimeFixture): ContractCheck[] {
  return [...sandboxChecks, ...containerChecks, ...outputChecks, ...streamChecks, ...insideChecks, ...featureChecks]
    .filter((check) => !check.applies || check.applies(fixture))
    .map((check) => ({ name: check.name, run: () => runCheck(check, fixture) }));
}
