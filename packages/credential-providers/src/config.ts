import { access, constants, readdir, readFile, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, PodwrightError, type FieldPath } from '@podwright/contracts';
import { closestName, formatPath, parseDuration } from '@podwright/pod-model';
import { parse } from 'yaml';

export interface TokenAttributes {
  audience: string;
  cacheType: 'ServiceAccount' | 'Token';
  requireServiceAccount: boolean;
  requiredAnnotations: string[];
  optionalAnnotations: string[];
}

export interface ProviderConfig {
  name: string;
  /** The program's path. */
  command: string;
  args: string[];
  env: Record<string, string>;
  matchImages: string[];
  defaultCacheMs: number;
  apiVersion: string;
  token?: TokenAttributes;
}

const VERSIONS = ['v1', 'v1beta1', 'v1alpha1'];
const CONFIG_VERSIONS = VERSIONS.map((version) => `kubelet.config.k8s.io/${version}`);
const PROTOCOL_VERSIONS = VERSIONS.map((version) => `credentialprovider.kubelet.k8s.io/${version}`);

/** Reads a file, or a folder's JSON and YAML files in the order of their names. Throws `invalid-config`. */
export async function readConfig(path: string, binDir: string): Promise<ProviderConfig[]> {
  const providers: ProviderConfig[] = [];
  let file = path;
  try {
    for (file of await filesOf(path)) {
      for (const provider of providersOf(parse(await readFile(file, 'utf8'), { version: '1.1' }), binDir)) {
        if (providers.some(({ name }) => name === provider.name))
          throw new Error(`two providers are named ${provider.name}`);
        await access(provider.command, constants.X_OK).catch((error: unknown) => {
          throw new Error(`the provider ${provider.name} cannot be run: ${messageOf(error)}`);
        });
        providers.push(provider);
      }
    }
    if (providers.length === 0) throw new Error('it names no provider');
    return providers;
  } catch (cause) {
    // The parser goes on to quote the file, whose `env` may hold keys.
    const why = messageOf(cause).replace(/:?\n.*/s, '');
    throw new PodwrightError('invalid-config', `The credential providers' configuration ${file}: ${why}`);
  }
}

async function filesOf(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory() && /\.(json|ya?ml)$/.test(entry.name));
  return files.map(({ name }) => join(path, name)).sort();
}

function providersOf(document: unknown, binDir: string): ProviderConfig[] {
  const config = fieldsOf({ value: document, path: [] }, ['apiVersion', 'kind', 'providers']);
  oneOf(config.kind, ['CredentialProviderConfig']);
  oneOf(config.apiVersion, CONFIG_VERSIONS);
  return itemsOf(config.providers).map((field) => providerOf(field, binDir));
}

function providerOf(field: Field, binDir: string): ProviderConfig {
  const fields = fieldsOf(field, [
    'name',
    'matchImages',
    'defaultCacheDuration',
    'apiVersion',
    'args',
    'env',
    'tokenAttributes',
  ]);
  const name = textOf(fields.name);
  if (!/^(?!\.\.?$)[^/ ]+$/.test(name)) refuse(fields.name, "must be a program's name, with no slash or space");
  const matchImages = itemsOf(fields.matchImages).map(textOf);
  if (matchImages.length === 0) refuse(fields.matchImages, 'must have at least one pattern');
  const apiVersion = oneOf(
    fields.apiVersion,
    fields.tokenAttributes.value ? PROTOCOL_VERSIONS.slice(0, 1) : PROTOCOL_VERSIONS,
  );
  const env = itemsOf(fields.env).map((item) => fieldsOf(item, ['name', 'value']));
  return {
    name,
    command: resolve(binDir, name),
    args: itemsOf(fields.args).map(textOf),
    env: Object.fromEntries(
      env.map(({ name, value }) => [textOf(name), textOf({ ...value, value: value.value ?? '' })]),
    ),
    matchImages,
    defaultCacheMs: durationOf(fields.defaultCacheDuration),
    apiVersion,
    token: fields.tokenAttributes.value ? tokenAttributesOf(fields.tokenAttributes) : undefined,
  };
}

function tokenAttributesOf(field: Field): TokenAttributes {
  const fields = fieldsOf(field, [
    'serviceAccountTokenAudience',
    'cacheType',
    'requireServiceAccount',
    'requiredServiceAccountAnnotationKeys',
    'optionalServiceAccountAnnotationKeys',
  ]);
  const attributes: TokenAttributes = {
    audience:
      textOf(fields.serviceAccountTokenAudience) || refuse(fields.serviceAccountTokenAudience, 'must not be empty'),
    cacheType: oneOf(fields.cacheType, ['ServiceAccount', 'Token']),
    requireServiceAccount: oneOf(fields.requireServiceAccount, [true, false]),
    requiredAnnotations: itemsOf(fields.requiredServiceAccountAnnotationKeys).map(textOf),
    optionalAnnotations: itemsOf(fields.optionalServiceAccountAnnotationKeys).map(textOf),
  };
  if (attributes.requiredAnnotations.length > 0 && !attributes.requireServiceAccount) {
    refuse(fields.requireServiceAccount, 'must be true, since annotations are required');
  }
  return attributes;
}

/** A value of the file, and where it stands. */
interface Field {
  value: unknown;
  path: FieldPath;
}

function refuse({ path }: Field, problem: string): never {
  throw new Error(`${formatPath(path) || 'it'} ${problem}`);
}

function fieldsOf<Name extends string>(field: Field, names: Name[]): Record<Name, Field> {
  const { value, path } = field;
  if (typeof value !== 'object' || value === null || Array.isArray(value)) refuse(field, 'must be a mapping');
  const at = (name: string): Field => ({ value: (value as Record<string, unknown>)[name], path: [...path, name] });
  const unknown = Object.keys(value).find((name) => !names.includes(name as Name));
  if (unknown !== undefined) {
    const meant = closestName(unknown, names);
    refuse(at(unknown), `is not a field${meant ? `. Did you mean ${meant}?` : ''}`);
  }
  return Object.fromEntries(names.map((name) => [name, at(name)])) as Record<Name, Field>;
}

function itemsOf(field: Field): Field[] {
  const items = field.value ?? [];
  if (!Array.isArray(items)) refuse(field, 'must be a list');
  return items.map((value: unknown, index) => ({ value, path: [...field.path, index] }));
}

function textOf(field: Field): string {
  if (typeof field.value === 'string') return field.value;
  return refuse(field, field.value === undefined ? 'is required' : 'must be text. Put it in quotes');
}

function oneOf<const T>(field: Field, choices: T[]): T {
  return choices.find((choice) => choice === field.value) ?? refuse(field, `must be ${choices.join(' or ')}`);
}

function durationOf(field: Field): number {
  try {
    return parseDuration(String(field.value));
  } catch {
    return refuse(field, 'must be a duration, such as 10m');
  }
}
