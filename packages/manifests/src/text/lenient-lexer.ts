import { Lexer } from 'yaml';

type Step = (this: LexerInternals) => Generator<string, unknown>;

/** The `yaml` package has no option for this. Its version is pinned, and tests hold each of these names. */
interface LexerInternals {
  indentNext: number;
  parseFlowCollection: Step;
  parseQuotedScalar: Step;
}

/**
 * YAML wants the later lines of a bracketed list or a quoted string indented past its key. kubectl does not, and
 * manifests rely on that: an `args: [` whose items or `]` stand under the `a` is common.
 */
export function lenientLexer(): Lexer {
  const lexer = new Lexer();
  const internals = lexer as unknown as LexerInternals;
  for (const name of ['parseFlowCollection', 'parseQuotedScalar'] as const) {
    const step = internals[name];
    internals[name] = function* () {
      const { indentNext } = this;
      this.indentNext = 0;
      const next = yield* step.call(this);
      this.indentNext = indentNext;
      return next;
    };
  }
  return lexer;
}
