import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, PodwrightError, type Plugin } from '@podwright/contracts';

/** Each module's default export is a plugin, a list of plugins, or a function that makes either. */
export async function loadPlugins(modules: string[] = []): Promise<Plugin[]> {
  const plugins: Plugin[] = [];
  for (const module of modules) {
    try {
      plugins.push(...(await load(module)));
    } catch (cause) {
      const why = messageOf(cause).replace(/\nRequire stack:[^]*/, '');
      throw new PodwrightError('invalid-argument', `Cannot load --plugin ${module}: ${why}`, { cause });
    }
  }
  return plugins;
}

async function load(module: string): Promise<Plugin[]> {
  const { default: exported } = (await import(/* @vite-ignore */ locate(module))) as { default?: unknown };
  const made: unknown = await (typeof exported === 'function' ? (exported as () => unknown)() : exported);
  const plugins: unknown[] = [made].flat();
  if (plugins.every(isPlugin)) return plugins;
  throw new Error('its default export must be a plugin (an object with a name), or a function that makes one.');
}

/** A package is looked for from the working directory, and then from where Podwright is installed. */
function locate(module: string): string {
  if (module.startsWith('file:')) return module;
  if (existsSync(module) && /\.[cm]?[jt]s$/.test(module)) return pathToFileURL(module).href;
  try {
    return pathToFileURL(createRequire(resolve('-')).resolve(module)).href;
  } catch (error) {
    if (/^[./]/.test(module)) throw error;
    return module;
  }
}

function isPlugin(value: unknown): value is Plugin {
  return typeof value === 'object' && value !== null && 'name' in value && typeof value.name === 'string';
}
