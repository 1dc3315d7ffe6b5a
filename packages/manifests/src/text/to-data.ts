import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { Unreadable } from '../diagnostic';
import { formatCount, formatMiB, limitExceeded, LIMITS } from '../limits';
import { resolvePlain, resolveTagged } from './scalars';
import { tooDeep, unrenderedTemplate } from './faults';

/** Plain data, and where each part of it was written. */
export interface SourceNode {
  value: unknown;
  /** For a field, that of its key. */
  offset: number;
  /** The text of a scalar that YAML took for a number or a boolean. */
  written?: string;
  parts?: Map<string, SourceNode> | SourceNode[];
}

/** What a file has used so far. An alias costs what it stands for, since everything after this walks it in full. */
export interface Budget {
  values: number;
  bytes: number;
}

/** Resolves scalars, aliases and merge keys. `onRepeat` hears of a key whose second value replaces its first. */
export function toData(root: ParsedNode | null, budget: Budget, onRepeat: (offset: number) => void): SourceNode {
  const anchors = new Map<string, { sourceNode: SourceNode; cost: Budget; height: number }>();
  let deepest = 0;

  function spend(values: number, bytes: number, depth: number, offset: number): void {
    budget.values += values;
    budget.bytes += bytes;
    deepest = Math.max(deepest, depth);
    if (depth > LIMITS.nesting) throw tooDeep(offset);
    if (budget.values <= LIMITS.fileValues && budget.bytes <= LIMITS.fileExpandedBytes) return;
    const limit = `${formatCount(LIMITS.fileValues)} values or ${formatMiB(LIMITS.fileExpandedBytes)}`;
    throw limitExceeded(`with its aliases expanded, the file is over the limit of ${limit}`, offset);
  }

  function convert(node: ParsedNode | null, depth: number): SourceNode {
    if (!node) return { value: null, offset: 0 };
    const offset = node.range[0];
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (!anchor) throw syntax('this alias has no anchor before it', offset, 'Quote a value that begins with *.');
      spend(anchor.cost.values, anchor.cost.bytes, depth + anchor.height, offset);
      return { ...anchor.sourceNode, offset };
    }
    if (!node.anchor) return convertNode(node, depth);
    const before = { ...budget, deepest };
    deepest = depth;
    const sourceNode = convertNode(node, depth);
    const cost = { values: budget.values - before.values, bytes: budget.bytes - before.bytes };
    anchors.set(node.anchor, { sourceNode, cost, height: deepest - depth });
    deepest = Math.max(deepest, before.deepest);
    return sourceNode;
  }

  function convertNode(node: ParsedNode, depth: number): SourceNode {
    const offset = node.range[0];
    // Measuring a string also flattens it: the parser builds one from a piece for each character.
    spend(1, isScalar(node) ? Buffer.byteLength(node.source) : 0, depth, offset);
    if (isMap(node)) return convertMap(node, depth);
    if (!isSeq(node)) return convertScalar(node as Scalar.Parsed);
    const parts = node.items.map((item) => convert(item, depth + 1));
    return { value: parts.map(({ value }) => value), offset, parts };
  }

  function convertMap({ items, range }: YAMLMap.Parsed, depth: number): SourceNode {
    const parts = new Map<string, SourceNode>();
    const own = new Set<string>();
    for (const item of items) {
      const key = convert(item.key, depth + 1);
      if (isMap(item.key) && item.key.flow) throw unrenderedTemplate(range[0]);
      if (typeof key.value === 'object') throw syntax('a key must be text', key.offset, 'Put it in quotes.');
      const name = `${key.value as string | number | boolean}`;
      const part = { ...convert(item.value, depth + 1), offset: key.offset };
      if (name === '<<' && isScalar(item.key) && item.key.type === 'PLAIN') {
        merge(parts, part);
        continue;
      }
      if (own.has(name) && JSON.stringify(parts.get(name)?.value) !== JSON.stringify(part.value)) onRepeat(key.offset);
      own.add(name);
      parts.set(name, part);
    }
    const value = Object.fromEntries(Array.from(parts, ([name, part]) => [name, part.value]));
    return { value, offset: range[0], parts: parts.size > 0 ? parts : undefined };
  }

  return convert(root, 0);
}

function convertScalar({ source, tag, type, range: [offset] }: Scalar.Parsed): SourceNode {
  const value = tag ? resolveTagged(tag, source) : type === 'PLAIN' ? resolvePlain(source) : source;
  if (Number.isNaN(value)) throw syntax('JSON has no infinity and no NaN', offset, 'Put it in quotes.');
  return typeof value === 'string' ? { value, offset } : { value, offset, written: source };
}

/** As in kubectl, a merge replaces the keys written above it, and the first of several maps wins. */
function merge(into: Map<string, SourceNode>, from: SourceNode): void {
  for (const { value, parts } of Array.isArray(from.parts) ? from.parts.toReversed() : [from]) {
    if (typeof value !== 'object' || value === null || Array.isArray(parts)) {
      throw syntax('<< merges a map, or a list of maps', from.offset, 'Write it as <<: *anchor.');
    }
    for (const [name, part] of parts ?? []) into.set(name, part);
  }
}

const syntax = (message: string, offset: number, fix: string): Unreadable =>
  new Unreadable('syntax', message, { offset, fix });
