/** Expands `$(NAME)` in one pass. `$$` gives `$`; an unknown or unclosed reference stays as it is. */
export function expandVariables(text: string, lookUp: (name: string) => string | undefined): string {
  const lastClose = text.lastIndexOf(')');
  let expanded = '';
  let from = 0;
  for (let at = text.indexOf('$'); at !== -1; at = text.indexOf('$', from)) {
    expanded += text.slice(from, at);
    if (text[at + 1] === '(' && at < lastClose) {
      from = text.indexOf(')', at) + 1;
      expanded += lookUp(text.slice(at + 2, from - 1)) ?? text.slice(at, from);
    } else {
      from = at + (text[at + 1] === '$' ? 2 : 1);
      expanded += '$';
    }
  }
  return expanded + text.slice(from);
}
