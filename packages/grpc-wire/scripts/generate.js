// Run in a package's folder, it turns each proto/NAME.proto into src/generated/NAME.ts: a type for each message, and
// the tables that the codec reads. A file that another imports becomes part of that one's output.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import protobuf from 'protobufjs';

const SCALARS = {
  string: 'string',
  bytes: 'Buffer',
  bool: 'boolean',
  int32: 'number',
  uint32: 'number',
  int64: 'number',
  uint64: 'number',
};

const descendants = (node) => (node.nestedArray ?? []).flatMap((child) => [child, ...descendants(child)]);
const nameOf = ({ name, parent }) => (parent instanceof protobuf.Type ? `${nameOf(parent)}_${name}` : name);
const quoted = (text) => `'${text}'`;

/** The messages and enums that these methods can carry. */
function typesOf(methods) {
  const types = new Set(methods.flatMap((method) => [method.resolvedRequestType, method.resolvedResponseType]));
  for (const { fieldsArray = [] } of types) {
    for (const { resolvedType } of fieldsArray) if (resolvedType) types.add(resolvedType);
  }
  return [...types];
}

function checkSupported(methods, types) {
  const refuse = (node, why) => {
    throw new Error(`${node.fullName.slice(1)} ${why}`);
  };
  for (const nodes of [methods, types]) {
    const repeat = nodes.find((node, index) => nodes.findIndex((other) => nameOf(other) === nameOf(node)) < index);
    if (repeat) refuse(repeat, 'has the name of another. Put them in separate files.');
  }
  for (const method of methods) if (method.requestStream) refuse(method, 'streams requests, which is not supported.');
  for (const field of types.flatMap(({ fieldsArray = [] }) => fieldsArray)) {
    const isKnown = field.map
      ? field.keyType === 'string' && field.type === 'string'
      : field.resolvedType || SCALARS[field.type];
    if (!isKnown) refuse(field, 'has a type that is not supported.');
  }
}

function declareField({ name, type, repeated, map, resolvedType, partOf }) {
  const item = resolvedType ? nameOf(resolvedType) : SCALARS[type];
  if (map) return `${name}: Record<string, string>`;
  if (repeated) return `${name}: ${item}[]`;
  return `${name}${partOf || resolvedType instanceof protobuf.Type ? '?' : ''}: ${item}`;
}

function declareType(type) {
  if (type instanceof protobuf.Enum) return Object.keys(type.values).map(quoted).join(' | ');
  return type.fieldsArray.length ? `{ ${type.fieldsArray.map(declareField).join('; ')} }` : 'Record<never, never>';
}

function declareCall({ name, resolvedRequestType: request, resolvedResponseType: response, responseStream }) {
  return `  ${name}: { request: ${nameOf(request)}; response: ${nameOf(response)}; stream: ${Boolean(responseStream)} };`;
}

function fieldRow({ id, name, type, repeated, map, resolvedType, partOf }) {
  const label = repeated ? 'repeated' : partOf && 'optional';
  const cells = [name, map ? 'map' : resolvedType ? nameOf(resolvedType) : type, label];
  return `${id}: [${cells.filter(Boolean).map(quoted).join(', ')}]`;
}

function enumRow(type) {
  const values = Object.entries(type.values).map(([name, number]) => `${name}: ${number}`);
  return `${nameOf(type)}: { ${values.join(', ')} }`;
}

const messageRow = (type) => `${nameOf(type)}: { ${type.fieldsArray.map(fieldRow).join(', ')} }`;

function callRow({ name, parent, resolvedRequestType: request, resolvedResponseType: response, responseStream }) {
  const cells = [parent.fullName.slice(1), nameOf(request), nameOf(response), responseStream && 'stream'];
  return `${name}: [${cells.filter(Boolean).map(quoted).join(', ')}]`;
}

function render(root) {
  const methods = descendants(root).flatMap((node) => node.methodsArray ?? []);
  const types = typesOf(methods);
  checkSupported(methods, types);
  const table = (name, rows) => [`  ${name}: {`, ...rows.map((row) => `    ${row},`), '  },'];
  return [
    '// Generated from proto/ by `npm run generate`. Do not edit.',
    "import type { Schema } from '@podwright/grpc-wire';",
    ...types.map((type) => `export type ${nameOf(type)} = ${declareType(type)};`),
    'export type Calls = {',
    ...methods.map(declareCall),
    '};',
    'export const schema: Schema<Calls> = {',
    ...table('enums', types.filter((type) => type instanceof protobuf.Enum).map(enumRow)),
    ...table('messages', types.filter((type) => type instanceof protobuf.Type).map(messageRow)),
    ...table('calls', methods.map(callRow)),
    '};\n',
  ].join('\n');
}

/** What the generated files of the package in `folder` should hold, by path. */
export function generate(folder) {
  const files = readdirSync(join(folder, 'proto')).map((file) => join(folder, 'proto', file));
  const roots = new Map(files.map((file) => [file, protobuf.loadSync(file).resolveAll()]));
  const isImported = (file) => [...roots].some(([other, root]) => other !== file && root.files.includes(file));
  return Object.fromEntries(
    files
      .filter((file) => !isImported(file))
      .map((file) => [join(folder, 'src/generated', `${basename(file, '.proto')}.ts`), render(roots.get(file))]),
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [path, text] of Object.entries(generate(process.cwd()))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
