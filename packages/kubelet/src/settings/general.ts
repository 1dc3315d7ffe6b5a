import { address, boolean, integer, listOf, mapOf, oneOf, path, text } from './kinds';
import { optional, setting } from './setting';

/** Where the other settings come from, and what every feature is given. */
export const GENERAL = {
  config: optional(path, { flag: 'config', flagOnly: true, help: 'a KubeletConfiguration' }),
  configDir: optional(path, { flag: 'config-dir', flagOnly: true, help: 'more of them, named *.conf, to lay over it' }),
  rootDir: setting(path, '/var/lib/kubelet', {
    flag: 'root-dir',
    flagOnly: true,
    help: 'where volumes and checkpoints are kept (default: /var/lib/kubelet)',
  }),
};

/** A feature declares the gates that it acts on, one by one. */
export const GATES = {
  featureGates: setting(mapOf(boolean), {}, { flag: 'feature-gates', help: "the kubelet's gates" }),
};

/** These are options of the agent itself, so `kubeletOptions` acts on them. */
export const AGENT = {
  hostnameOverride: optional(text, {
    flag: 'hostname-override',
    flagOnly: true,
    help: "the Node's name (default: the host's)",
  }),
  nodeIp: setting(listOf(address), [], {
    flag: 'node-ip',
    flagOnly: true,
    help: "the Node's addresses (default: the last one used, else from the node's name, DNS or the default route)",
  }),
  maxParallelImagePulls: optional(integer(1)),
  serializeImagePulls: optional(boolean, { flag: 'serialize-image-pulls' }),
};

/** Whoever makes the log acts on these. */
export const LOGGING = {
  'logging.verbosity': setting(integer(0), 0, { flag: 'v', help: 'how much to log; 4 and up adds detail' }),
  'logging.format': setting(oneOf('text', 'json'), 'text', { flag: 'logging-format' }),
};
