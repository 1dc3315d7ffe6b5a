import { readdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, PodwrightError } from '@podwright/contracts';
import { parse } from 'yaml';
import { isRecord } from './kinds';
import type { Layer } from './resolve';

const API_VERSION = 'kubelet.config.k8s.io/v1beta1';

/** The `--config` file, then the `*.conf` files of `--config-dir` by name: later ones win. */
export async function readConfigFiles(flags: { config?: string; configDir?: string }): Promise<Layer[]> {
  const { config, configDir } = flags;
  const names = configDir ? await readdir(configDir, { recursive: true }).catch(failure(configDir)) : [];
  const dropIns = names.filter((name) => name.endsWith('.conf')).map((name) => join(configDir!, name));
  return Promise.all(
    [...(config ? [config] : []), ...dropIns.sort()].map((file) => readOne(file).catch(failure(file))),
  );
}

const failure =
  (file: string) =>
  (cause: unknown): never => {
    const message = `Cannot read the configuration in ${file}: ${messageOf(cause).split('\n')[0]!.replace(/:$/, '')}`;
    throw new PodwrightError('invalid-config', message, { cause });
  };

async function readOne(file: string): Promise<Layer> {
  const text = await readFile(file, 'utf8');
  // The kubelet reads YAML 1.1, and puts up with a repeated key.
  const document: unknown = parse(text, { version: '1.1', uniqueKeys: false, logLevel: 'error' });
  const { apiVersion, kind, ...fields } = isRecord(document) ? document : ({} as Record<string, unknown>);
  if (kind === 'KubeletConfiguration' && apiVersion === API_VERSION)
    return { source: file, folder: dirname(file), fields };
  throw new Error(`it must have "apiVersion: ${API_VERSION}" and "kind: KubeletConfiguration".`);
}
