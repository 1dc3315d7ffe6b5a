import type { Cancel } from '@podwright/contracts';

export function onSignals(signals: NodeJS.Signals[], listener: (signal: NodeJS.Signals) => void): Cancel {
  for (const signal of signals) process.on(signal, listener);
  return () => signals.forEach((signal) => process.off(signal, listener));
}

/** The status that a shell gives a process which this signal ended. */
export function statusFor(signal: NodeJS.Signals): number {
  return 128 + process.getBuiltinModule('node:os').constants.signals[signal];
}
