// Draws the README's picture from a real run of the tour, in a terminal that tmux provides.
//
//   npm run build && npx tsx tools/picture.ts > docs/tour.svg
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

const [COLUMNS, CELL, LINE, MARGIN] = [130, 7.8, 19, 16];
const COLOURS = ['#6e7681', '#ff7b72', '#3fb950', '#d29922', '#58a6ff', '#bc8cff', '#39c5cf', '#e6edf3'];
const COMMAND = 'run --runtime process examples/tour.yaml';

const tmux = (...args: string[]): string =>
  execFileSync('tmux', ['-u', '-L', `podwright-picture-${process.pid}`, ...args], { encoding: 'utf8' });

/** The screen once the pod is Ready again after its restart. */
async function capture(): Promise<string[]> {
  tmux('new-session', '-d', '-x', String(COLUMNS), '-y', '40', `${process.execPath} dist/cli.js ${COMMAND}`);
  while (!tmux('capture-pane', '-p').includes('shipped order 6')) await sleep(50);
  const screen = tmux('capture-pane', '-p', '-e');
  tmux('send-keys', 'C-c');
  return screen.trimEnd().split('\n');
}

function draw(lines: string[]): string {
  let style = { colour: 7, bold: false, dim: false };
  const apply = (code: number): void => {
    if (code === 0) style = { colour: 7, bold: false, dim: false };
    else if (code === 1) style.bold = true;
    else if (code === 2) style.dim = true;
    else if (code === 39) style.colour = 7;
    else if (code >= 30 && code <= 37) style.colour = code - 30;
  };

  const rows = lines.map((line, row) => {
    let column = 0;
    // eslint-disable-next-line no-control-regex
    const spans = line.split(/\x1b\[([\d;]*)m/).flatMap((part, index) => {
      if (index % 2 === 1) part.split(';').map(Number).forEach(apply);
      if (index % 2 === 1 || part === '') return [];
      const x = (MARGIN + column * CELL).toFixed(1);
      column += [...part].length;
      const look = `fill="${COLOURS[style.colour]}"${style.bold ? ' font-weight="700"' : ''}${style.dim ? ' fill-opacity=".6"' : ''}`;
      return `<tspan x="${x}" ${look}>${part.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`)}</tspan>`;
    });
    return `<text y="${MARGIN + 13 + row * LINE}" xml:space="preserve">${spans.join('')}</text>`;
  });
  const size = `0 0 ${Math.ceil(COLUMNS * CELL + 2 * MARGIN)} ${lines.length * LINE + 2 * MARGIN}`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="${size}" font-family="ui-monospace, Menlo, 'DejaVu Sans Mono', monospace" font-size="13">`,
    '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
    ...rows,
    '</svg>',
  ].join('\n');
}

console.log(draw([`$ podwright ${COMMAND}`, ...(await capture())]));
