import type { Plugin } from '@podwright/contracts';

/**
 * A user's plugin that has one of these names is an error, since the node would lose a basic part in silence. Any other
 * name may be in use by a plugin that is older than the built-in one, so the user's wins.
 */
const RESERVED_NAMES = `
  cluster control-socket cri-runtime docker-runtime file-checkpoints garbage-collection history kubelet-server
  log-rotation manifests metrics node-admission os-admission pod-setup process-runtime readiness-policies reporter
  root-dir-lock state-folder static-pods takeover-guard
`
  .trim()
  .split(/\s+/);

/** The user's plugin that takes the place of this built-in one: by its name, or by a part that an agent has one of. */
export function replacementOf(builtIn: Plugin, userPlugins: Plugin[]): Plugin | undefined {
  return userPlugins.find(
    ({ name, setup, checkpoints }) =>
      (name === builtIn.name && !RESERVED_NAMES.includes(name)) ||
      (setup && builtIn.setup) ||
      (checkpoints && builtIn.checkpoints),
  );
}

export const volumeKindsOf = (plugins: Plugin[]): string[] =>
  plugins.flatMap(({ volumeKinds = {} }) => Object.keys(volumeKinds));

/** What is left of the built-in plugins, and then the user's, so that their policies see the built-in verdicts. */
export function withUserPlugins(builtIns: Plugin[], userPlugins: Plugin[]): Plugin[] {
  const added = userPlugins.filter((plugin) => !builtIns.includes(plugin));
  const userKinds = volumeKindsOf(added);
  const withoutUserKinds = (plugin: Plugin): Plugin => {
    if (!volumeKindsOf([plugin]).some((kind) => userKinds.includes(kind))) return plugin;
    const kinds = Object.entries(plugin.volumeKinds!).filter(([kind]) => !userKinds.includes(kind));
    return { ...plugin, volumeKinds: Object.fromEntries(kinds) };
  };
  const kept = builtIns.filter((plugin) => userPlugins.includes(plugin) || !replacementOf(plugin, added));
  return [...kept.map(withoutUserKinds), ...added];
}
