import { format } from 'prettier';
import ts from 'typescript';
import { withDeclarations } from '../build/declarations';
import { libraries } from '../build/workspace';

/** Comments may change freely, so they are left out. */
function withoutComments(text: string): string {
  const source = ts.createSourceFile('api.d.ts', text, ts.ScriptTarget.Latest);
  return ts.createPrinter({ removeComments: true }).printFile(source);
}

/** What each package's users can see of it, by the name of its file in api/. */
export function apiReport(): Promise<Record<string, string>> {
  const all = libraries();
  return withDeclarations(all, async (declarationsOf) => {
    const report: Record<string, string> = {};
    for (const library of all) {
      const files = Object.entries(await declarationsOf(library));
      const text = files.map(([name, code]) => `// ${name}\n${withoutComments(code)}`).join('\n');
      const heading = `// The public API of @podwright/${library.name}. \`npm run api\` writes this file.`;
      const style = { parser: 'typescript', singleQuote: true, printWidth: 120 };
      report[`${library.name}.txt`] = await format(`${heading}\n\n${text}`, style);
    }
    return report;
  });
}
