// Turns proto/*.proto into src/generated/: a type for each message, and the tables that the codec reads.
import { readdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import protobuf from 'protobufjs';

const SCALARS = { string: 'string', bytes: 'Buffer', bool: 'boolean' };
const HEADER = '// Generated from proto/ by `npm run generate`. Do not edit.\n';
const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const descendants = (node) => (node.nestedArray ?? []).flatMap((child) => [child, ...descendants(child)]);

function declareField({ name, type, repeated, map, resolvedType }) {
  const one = resolvedType?.name ?? SCALARS[type] ?? 'number';
  if (map) return `${name}: Record<string, string>`;
  if (repeated) return `${name}: ${one}[]`;
  return `${name}${resolvedType instanceof protobuf.Type ? '?' : ''}: ${one}`;
}

function describeField({ id, name, type, repeated, map }) {
  return `${id}: ['${name}', '${map ? 'map' : type}'${repeated ? ', true' : ''}]`;
}

/** The generated files' contents, by path. */
export function generate() {
  const files = readdirSync(at('proto')).sort();
  const nodes = descendants(protobuf.loadSync(files.map((file) => at(`proto/${file}`))).resolveAll());
  const [enums, messages, services] = [protobuf.Enum, protobuf.Type, protobuf.Service].map((kind) =>
    nodes.filter((node) => node instanceof kind),
  );
  const methods = services.flatMap((service) => service.methodsArray);
  const valuesOf = ({ values }) => Object.keys(values).map((value) => `'${value}'`);
  const typeOf = ({ fieldsArray }) =>
    fieldsArray.length ? `{ ${fieldsArray.map(declareField).join('; ')} }` : 'Record<never, never>';
  const table = (name, type, rows) => [`export const ${name}: ${type} = {`, ...rows.map((row) => `  ${row},`), '};'];

  const types = [
    ...enums.map((each) => `export type ${each.name} = ${valuesOf(each).join(' | ')};`),
    ...messages.map((each) => `export type ${each.name} = ${typeOf(each)};`),
    'export interface Calls {',
    ...methods.map((each) => `  ${each.name}: { request: ${each.requestType}; response: ${each.responseType} };`),
    '}',
  ];
  const schema = [
    "import type { Calls } from './messages';",
    'export type Field = [name: string, type: string, repeated?: true];',
    ...table(
      'ENUMS',
      'Record<string, string[]>',
      enums.map(({ name, valuesById }) => {
        const byNumber = Object.assign([], valuesById);
        return `${name}: [${byNumber.map((value) => `'${value}'`).join(', ')}]`;
      }),
    ),
    ...table(
      'MESSAGES',
      'Record<string, Record<number, Field>>',
      messages.map(({ name, fieldsArray }) => `${name}: {${fieldsArray.map(describeField).join(', ')}}`),
    ),
    ...table(
      'CALLS',
      'Record<keyof Calls, [service: string, request: string, response: string]>',
      methods.map((m) => `${m.name}: ['${m.parent.fullName.slice(1)}', '${m.requestType}', '${m.responseType}']`),
    ),
  ];
  return {
    [at('src/generated/messages.ts')]: `${HEADER}${types.join('\n')}\n`,
    [at('src/generated/schema.ts')]: `${HEADER}${schema.join('\n')}\n`,
  };
}

if (process.argv[1] === at('scripts/generate.js')) {
  for (const [path, text] of Object.entries(generate())) writeFileSync(path, text);
}
