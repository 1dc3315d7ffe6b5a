import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, PodwrightError, type Plugin } from '@podwright/contracts';
import type { PluginFlags } from './flags/pod-flags';

/** Each module's default export is a plugin, a list of plugins, or a function that makes either. */
export async function loadPlugins(flags: PluginFlags, cwd: string = '.'): Promise<Plugin[]> {
  const options = optionsByModule(flags);
  const plugins: Plugin[] = [];
  for (const module of flags.plugin ?? []) {
    try {
      plugins.push(...(await load(locate(module, cwd), options.has(module) ? [options.get(module)] : [])));
    } catch (cause) {
      const why = messageOf(cause).replace(/ imported from .*/, '');
      throw new PodwrightError('invalid-argument', `Cannot load --plugin ${module}: ${why}`, { cause });
    }
  }
  return plugins;
}

function optionsByModule({ plugin: modules = [], pluginOptions = [] }: PluginFlags): Map<string, unknown> {
  const options = new Map<string, unknown>();
  for (const given of pluginOptions) {
    const invalid = (why: string): Error => new PodwrightError('invalid-argument', `--plugin-options ${why}`);
    // A module's name may hold `=` too.
    const module = modules
      .filter((name) => given.startsWith(`${name}=`))
      .sort()
      .at(-1);
    if (!module) {
      const named = modules.length > 0 ? `a --plugin as it was typed: ${modules.join(', ')}` : 'a --plugin';
      throw invalid(`${given.split('=')[0]}: write MODULE=JSON, where MODULE is ${named}.`);
    }
    if (options.has(module)) throw invalid(`${module} is given twice.`);
    try {
      options.set(module, JSON.parse(given.slice(module.length + 1)));
    } catch (error) {
      throw invalid(`${module} is not JSON: ${messageOf(error)}`);
    }
  }
  return options;
}

async function load(url: string, args: unknown[]): Promise<Plugin[]> {
  const { default: exported } = (await import(/* @vite-ignore */ url)) as { default?: unknown };
  if (args.length > 0 && typeof exported !== 'function') {
    throw new Error('its default export is not a function, so it cannot take --plugin-options.');
  }
  const made: unknown = await (typeof exported === 'function'
    ? (exported as (...args: unknown[]) => unknown)(...args)
    : exported);
  const plugins: unknown[] = [made].flat();
  if (plugins.every(isPlugin)) return plugins;
  throw new Error('its default export must be a plugin (an object with a name), or a function that makes one.');
}

/** A package is looked for from the working directory, and then from where Podwright is installed. */
function locate(module: string, cwd: string): string {
  if (module.startsWith('file:')) return module;
  const isFile = /^[./]/.test(module) || (/\.[cm]?[jt]s$/.test(module) && existsSync(join(cwd, module)));
  if (isFile) return pathToFileURL(resolve(cwd, module)).href;
  // Node resolves an import only from the importing file, and for evaluated code that is the working directory.
  const script = 'process.stdout.write(import.meta.resolve(process.argv[1]))';
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', script, '--', module], { cwd });
  return status === 0 ? stdout.toString() : module;
}

function isPlugin(value: unknown): value is Plugin {
  return typeof value === 'object' && value !== null && 'name' in value && typeof value.name === 'string';
}
