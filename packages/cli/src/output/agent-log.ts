import type { Clock, Log, LogFields } from '@podwright/contracts';
import { safeJson, toned, type Line, type Screen, type Tone } from './screen';

export type Level = keyof Log;

/** The kubelet's levels 2 and 3 are what clusters run at, so detail begins at its 4. */
export const DEBUG_VERBOSITY = 4;

const LEVEL_TONES: Record<Level, Tone> = { debug: 'dim', info: 'cyan', warn: 'yellow', error: 'red' };

export function createLog(least: Level, write: (level: Level, message: string, fields: LogFields) => void): Log {
  const order = Object.keys(LEVEL_TONES);
  const at = (level: Level): Log[Level] =>
    order.indexOf(level) < order.indexOf(least) ? () => {} : (message, fields = {}) => write(level, message, fields);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

/** ` key=value` for each field, quoted where a reader could not tell where the value ends. */
export function drawFields(fields: LogFields): Line {
  return Object.entries(fields).flatMap(([key, value]) => {
    if (value === undefined) return [];
    return [toned('dim', ` ${key}=`), /^[^\s"=]+$/.test(String(value)) ? String(value) : safeJson(value)];
  });
}

const MAX_BACKLOG = 4 * 2 ** 20;

/** A node agent's log: one line for each entry, with the time. If its reader stops, entries are dropped and counted. */
export function agentLog(screen: Screen, options: { verbosity: number; format: string; clock: Clock }): Log {
  let dropped = 0;

  function write(level: Level, message: string, fields: LogFields): void {
    const time = new Date(options.clock.now()).toISOString();
    if (options.format === 'json') return screen.printJson({ ...fields, time, level, message });
    const label = toned(LEVEL_TONES[level], level.toUpperCase().padEnd(5));
    screen.print([toned('dim', time), ' ', label, ' ', message, ...drawFields(fields)]);
  }

  function reportDropped(): void {
    write('warn', 'Dropped log entries while nothing read them', { count: dropped });
    dropped = 0;
  }

  return createLog(options.verbosity >= DEBUG_VERBOSITY ? 'debug' : 'info', (level, message, fields) => {
    if (dropped === 0 && screen.backlog < MAX_BACKLOG) write(level, message, fields);
    else if (dropped++ === 0) void screen.drained().then(reportDropped);
  });
}
