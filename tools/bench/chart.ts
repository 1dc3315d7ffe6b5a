import { formatRatio, type Row } from './figures';

const [LEFT, TOP, ROW, WIDTH] = [290, 62, 26, 860];
const PLOT = WIDTH - LEFT - 60;

/** Podwright's figures on containerd as bars, each against the kubelet's 1.0. */
export function drawChart(all: Row[]): string {
  const rows = all.flatMap(({ title, isContext, ratios: { cri: ratio } }) =>
    ratio && !isContext ? { title, ratio } : [],
  );
  const widest = Math.max(1, ...rows.map(({ ratio }) => ratio));
  const x = (ratio: number): number => Math.round(LEFT + (ratio / widest) * PLOT);
  const bottom = TOP + rows.length * ROW;

  const bars = rows.map(({ title, ratio }, index) => {
    const y = TOP + index * ROW;
    return [
      `<text x="${LEFT - 10}" y="${y + 13}" text-anchor="end">${title}</text>`,
      `<rect x="${LEFT}" y="${y}" width="${x(ratio) - LEFT}" height="17" rx="2" fill="${ratio <= 1 ? '#1f7a6d' : '#c2571a'}"/>`,
      `<text x="${WIDTH - 14}" y="${y + 13}" text-anchor="end" font-weight="600">${formatRatio(ratio)}</text>`,
    ].join('');
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 14}" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">`,
    `<rect width="100%" height="100%" rx="6" fill="#fff"/>`,
    `<text x="16" y="26" font-size="15" font-weight="600">Podwright ÷ Go kubelet, on the same containerd</text>`,
    `<text x="16" y="45" fill="#59636e">Shorter is better.</text>`,
    `<text x="${x(1)}" y="${TOP - 12}" text-anchor="middle" fill="#59636e">Go kubelet</text>`,
    `<path d="M${x(1)} ${TOP - 6}V${bottom}" stroke="#8c959f" stroke-dasharray="4 3"/>`,
    ...bars,
    '</svg>\n',
  ].join('\n');
}
