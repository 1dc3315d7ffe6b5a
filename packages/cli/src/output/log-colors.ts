/** Many programs colour their logs unasked. Shown as escapes the codes would bury the text, so they are dropped. */
export function withoutColors(line: string): string {
  // eslint-disable-next-line no-control-regex
  return line.replace(/\x1b\[[\d;]{0,64}m/g, '');
}
