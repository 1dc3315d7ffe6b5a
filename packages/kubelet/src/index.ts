export { loadBackend, RUNTIMES, suppliedBackend, type Backend, type BackendOptions, type RuntimeName } from './backend';
export {
  kubeletFlags,
  readConfiguration,
  type KubeletConfiguration,
  type KubeletFlag,
  type KubeletSettings,
} from './configure';
export { KUBELET_SETTINGS, type SettingsReader } from './features/configuration';
export { kubeletOptions, kubeletVersion, type KubeletOptions } from './kubelet-options';
export { kubeletPlugins, type KubeletExtras } from './kubelet-plugins';
export * as kinds from './settings/kinds';
export type { Kind } from './settings/kinds';
export { volumeKindsOf, withUserPlugins } from './user-plugins';
