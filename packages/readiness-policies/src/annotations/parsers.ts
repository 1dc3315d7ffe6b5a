import { messageOf } from '@podwright/contracts';
import type { parse } from 'yaml';
import { ANNOTATIONS } from '../policy';
import { invalid } from './checks';
import type { compileExpression } from './expression';

const MAX_LENGTH = 32 * 1024;
// Parsing YAML is quadratic in a map's keys, and runs on the event loop that every pod shares.
const MAX_YAML_ENTRIES = 2000;
const STRUCTURED = (['readinessProbe', 'livenessProbe', 'startupProbe', 'probeOptions', 'restartBackoff'] as const).map(
  (field) => ANNOTATIONS[field],
);

/** CEL and YAML cost memory that most nodes never need, so each is loaded for the first pod that uses it. */
export interface Parsers {
  /** The two below can read these annotations once it has resolved. */
  loadFor(annotations: Record<string, string>): Promise<void>;
  expression: typeof compileExpression;
  /** JSON or YAML. */
  data(text: string): unknown;
}

export function createParsers(): Parsers {
  let compile: typeof compileExpression | undefined;
  let parseYaml: typeof parse | undefined;

  return {
    async loadFor(annotations) {
      if (ANNOTATIONS.expression in annotations) compile ??= (await import('./expression')).compileExpression;
      if (
        STRUCTURED.some(
          (key) =>
            key in annotations && annotations[key]!.length <= MAX_LENGTH && parseJson(annotations[key]!) === undefined,
        )
      ) {
        parseYaml ??= (await import('yaml')).default.parse;
      }
    },
    expression: (source, members) => loaded(compile)(source, members),
    data(text) {
      if (text.length > MAX_LENGTH) throw invalid('', `is over the limit of ${MAX_LENGTH} characters.`);
      const json = parseJson(text);
      if (json !== undefined) return json;
      if (text.split(/[\n,[{]|[-?] /).length > MAX_YAML_ENTRIES) {
        throw invalid('', `is over the limit of ${MAX_YAML_ENTRIES} lines and entries for YAML. Write it as JSON.`);
      }
      try {
        // Through JSON, since an alias can make a cycle.
        return parseJson(
          JSON.stringify(loaded(parseYaml)(text, { merge: true, logLevel: 'error', prettyErrors: false })),
        );
      } catch (error) {
        throw invalid('', `is neither JSON nor YAML: ${messageOf(error).split('\n', 1)[0]}.`);
      }
    },
  };
}

function loaded<T>(parser: T | undefined): T {
  if (!parser) throw invalid('', "was read before the plugin's validate had seen the pod.");
  return parser;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
