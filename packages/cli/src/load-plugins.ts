import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, PodwrightError, type Plugin } from '@podwright/contracts';

/** Each module's default export is a plugin, a list of plugins, or a function that makes either. */
export async function loadPlugins(modules: string[] = [], cwd: string = process.cwd()): Promise<Plugin[]> {
  const plugins: Plugin[] = [];
  for (const module of modules) {
    try {
      plugins.push(...(await load(locate(module, cwd))));
    } catch (cause) {
      const why = messageOf(cause).replace(/ imported from .*/, '');
      throw new PodwrightError('invalid-argument', `Cannot load --plugin ${module}: ${why}`, { cause });
    }
  }
  return plugins;
}

async function load(url: string): Promise<Plugin[]> {
  const { default: exported } = (await import(/* @vite-ignore */ url)) as { default?: unknown };
  const made: unknown = await (typeof exported === 'function' ? (exported as () => unknown)() : exported);
  const plugins: unknown[] = [made].flat();
  if (plugins.every(isPlugin)) return plugins;
  throw new Error('its default export must be a plugin (an object with a name), or a function that makes one.');
}

/** A package is looked for from the working directory, and then from where Podwright is installed. */
function locate(module: string, cwd: string): string {
  if (module.startsWith('file:')) return module;
  const file = resolve(cwd, module);
  if (/^[./]/.test(module) || (existsSync(file) && /\.[cm]?[jt]s$/.test(file))) return pathToFileURL(file).href;
  // Node resolves an import only from the importing file, and for evaluated code that is the working directory.
  const script = 'process.stdout.write(import.meta.resolve(process.argv[1]))';
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', script, '--', module], { cwd });
  return status === 0 ? stdout.toString() : module;
}

function isPlugin(value: unknown): value is Plugin {
  return typeof value === 'object' && value !== null && 'name' in value && typeof value.name === 'string';
}
