import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { silentLog } from '@podwright/contracts';
import { onTestFinished } from 'vitest';
import { kubeletPlugins } from './kubelet-plugins';

export const HEAD = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';

export function workspace() {
  const folder = mkdtempSync(join(tmpdir(), 'pw-kubelet-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  function file(name: string, text: string) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  }
  return { folder, file };
}

/** The plugins of a node on host processes. None is started. */
export async function pluginsFor(settings = {}, userPlugins = []) {
  const warnings = [];
  const log = { ...silentLog, warn: (message) => warnings.push(message) };
  const plugins = await kubeletPlugins(
    { rootDir: workspace().folder, runtime: 'process', ...settings },
    { plugins: userPlugins, log },
  );
  const named = (wanted) => plugins.find(({ name }) => name === wanted);
  return { plugins, names: plugins.map(({ name }) => name), named, warnings };
}
