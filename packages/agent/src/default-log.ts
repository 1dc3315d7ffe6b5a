import { printable, silentLog, type Log, type LogFields } from '@podwright/contracts';

const MOST_WARNINGS = 100;

/** For an agent that is given no log: each kind of warning or error becomes one warning of the process. */
export function defaultLog(): Log {
  const seen = new Set<string>();
  function warnOnce(message: string, fields: LogFields = {}): void {
    const kind = [message, fields.plugin, fields.part].join();
    if (seen.has(kind) || seen.size >= MOST_WARNINGS) return;
    seen.add(kind);
    process.emitWarning(printable(`${message} ${JSON.stringify(fields)}`), 'PodwrightWarning');
  }
  return { ...silentLog, warn: warnOnce, error: warnOnce };
}
