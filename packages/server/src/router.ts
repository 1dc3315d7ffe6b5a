import { PodwrightError, type Route, type Routes } from '@podwright/contracts';

export type Match =
  | { route: Route; params: Record<string, string> }
  /** The methods that the path does take. With none, there is no such path. */
  | { route?: undefined; allowed: string[] };

interface Entry {
  method?: string;
  segments: string[];
  route: Route;
}

/** The most specific route wins: from the left, a literal segment before `:name` before `*`; then a named method. */
export function createRouter(routes: Routes): (method: string, path: string[]) => Match {
  const entries = Object.entries(routes).map(parse);
  entries.sort((a, b) => Number(rankOf(a) > rankOf(b)) - Number(rankOf(a) < rankOf(b)));

  return (method, path) => {
    const matching = entries.filter(({ segments }) => matches(segments, path));
    const found = matching.find((entry) => methodsOf(entry)?.includes(method) ?? true);
    if (found) return { route: found.route, params: paramsOf(found.segments, path) };
    return { allowed: [...new Set(matching.flatMap((entry) => methodsOf(entry) ?? []))].sort() };
  };
}

function parse([key, route]: [string, Route]): Entry {
  const [, method, path = ''] = /^(?:(\S+) +)?(.*)$/s.exec(key)!;
  return { method: method?.toUpperCase(), segments: path.split('/').filter(Boolean), route };
}

const methodsOf = ({ method }: Entry): string[] | undefined =>
  method === undefined ? undefined : method === 'GET' ? ['GET', 'HEAD'] : [method];

/** Sorts as text: a digit for each segment, then one for the method. */
function rankOf({ method, segments }: Entry): string {
  const digits = segments.map((segment) => (segment === '*' ? 3 : segment.startsWith(':') ? 2 : 1));
  return `${digits.join('')}0${method === 'HEAD' ? 1 : method ? 2 : 3}`;
}

function matches(segments: string[], path: string[]): boolean {
  const hasRest = segments.at(-1) === '*';
  const fixed = hasRest ? segments.slice(0, -1) : segments;
  if (hasRest ? path.length < fixed.length : path.length !== fixed.length) return false;
  return fixed.every((segment, index) => segment.startsWith(':') || segment === path[index]);
}

function paramsOf(segments: string[], path: string[]): Record<string, string> {
  return Object.fromEntries(
    segments.flatMap((segment, index): [string, string][] => {
      if (segment === '*') return [['*', decode(path.slice(index).join('/'))]];
      return segment.startsWith(':') ? [[segment.slice(1), decode(path[index]!)]] : [];
    }),
  );
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch (cause) {
    throw new PodwrightError('invalid-argument', 'the path has a % that begins no valid escape', { cause });
  }
}
