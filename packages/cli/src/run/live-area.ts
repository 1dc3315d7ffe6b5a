import type { Cancel, Clock } from '@podwright/contracts';
import { fit } from '../output/layout';
import { toned, type Line, type Screen } from '../output/screen';

export interface LiveArea {
  /** Prints above the area. */
  print(line: Line): void;
  refresh(): void;
  /** Leaves the last drawing on the screen. */
  close(): void;
}

const FRAME_MS = 40;
const MOST_PENDING_CHARACTERS = 64 * 1024;
const ERASE_BELOW = '\x1b[J';
// A line that wrapped, as one of wide characters might, would throw the count of lines to erase off.
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';

/** Keeps a drawing at the foot of a terminal. Each frame is one write, and leaves no mode set that a kill could strand. */
export function createLiveArea(options: { screen: Screen; clock: Clock; draw: (width: number) => Line[] }): LiveArea {
  const { screen, clock, draw } = options;
  let height = 0;
  let pending = '';
  let cancel: Cancel | undefined;
  let closed = false;

  const drawing = (): Line[] => {
    const lines = draw(screen.columns);
    // The cursor cannot go back to what has scrolled off, and the logs need room too.
    const most = Math.max(2, Math.floor((screen.rows * 2) / 3) - 1);
    if (lines.length <= most) return lines.length > 0 ? [[], ...lines] : [];
    const more = toned('dim', `… ${lines.length - most + 1} more rows: see podwright get`);
    return [[], ...lines.slice(0, most - 1), fit([more], screen.columns)];
  };

  const frame = (): void => {
    cancel?.();
    cancel = undefined;
    const lines = drawing();
    const area = lines.map((line) => `${screen.render(line)}\n`).join('');
    screen.write(`\r${height > 0 ? `\x1b[${height}A` : ''}${ERASE_BELOW}${pending}${WRAP_OFF}${area}${WRAP_ON}`);
    height = lines.length;
    pending = '';
  };

  /** A terminal that has stopped gets no pile of drawings that are out of date. */
  const frameIfRead = (): void => {
    if (screen.backlog === 0 || pending !== '') return frame();
    cancel = clock.after(FRAME_MS, frameIfRead);
  };

  const refresh = (): void => {
    if (!closed) cancel ??= clock.after(FRAME_MS, frameIfRead);
  };

  return {
    refresh,
    print(line) {
      if (closed) return screen.print(line);
      pending += `${screen.render(line)}\n`;
      if (pending.length > MOST_PENDING_CHARACTERS) frame();
      else refresh();
    },
    close() {
      if (!closed) frame();
      closed = true;
    },
  };
}
