import { provide, serviceKey, type Plugin, type ServiceKey } from '@podwright/contracts';
import { feature } from '../feature';
import { GENERAL } from '../settings/general';
import type { Configuration } from '../settings/resolve';

export type SettingsReader = Pick<Configuration, 'get'>;

/** Lets a plugin read the keys and flags that it lists in `actsOn`. */
export const KUBELET_SETTINGS: ServiceKey<SettingsReader> = serviceKey('kubelet-settings');

export const configuration = feature({
  name: 'kubelet-configuration',
  settings: GENERAL,
  create: (_, kubelet): Plugin => ({
    name: 'kubelet-configuration',
    provides: [provide(KUBELET_SETTINGS, () => ({ get: (name) => kubelet.configuration.get(name) }))],
    routes: { 'GET /configz': () => ({ json: { kubeletconfig: fieldsInForce(kubelet.configuration) } }) },
  }),
});

/** Only declared fields, none of which holds a secret. Others can: `staticPodURLHeader`, or a plugin's own. */
function fieldsInForce(configuration: Configuration): object {
  const fields: Record<string, unknown> = {};
  for (const [key, { flagOnly }] of Object.entries(configuration.table)) {
    if (flagOnly) continue;
    const sections = key.split('.');
    const name = sections.pop()!;
    const section = sections.reduce((parent, each) => (parent[each] ??= {}) as typeof fields, fields);
    section[name] = configuration.get(key);
  }
  return fields;
}
