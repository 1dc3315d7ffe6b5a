import { hostname } from 'node:os';
import { PodwrightError, type Log, type NodeIdentity, type Plugin } from '@podwright/contracts';
import type { KubeletConfiguration, KubeletSettings } from './configure';
import { configurationOf, kubeletPlugins, type KubeletExtras } from './kubelet-plugins';
import { AGENT } from './settings/general';
import { namesOf, type Values } from './settings/setting';

/** It fits `createAgent`. */
export interface KubeletOptions {
  plugins: Plugin[];
  node: NodeIdentity;
  log?: Log;
  resetReadinessOnRestart?: boolean;
  maxParallelImagePulls?: number;
}

const RESET_GATE = 'ChangeContainerStatusOnKubeletRestart';

/** The kubelet's plugins, and the options of the agent itself that its settings decide. */
export async function kubeletOptions(
  settings: KubeletSettings | KubeletConfiguration = {},
  extras: KubeletExtras = {},
): Promise<KubeletOptions> {
  const configuration = await configurationOf(settings);
  const { values } = configuration;
  const actsOn = [...namesOf(AGENT), `featureGates.${RESET_GATE}`, ...(extras.actsOn ?? [])];
  return {
    node: await identify(values, values.rootDir),
    plugins: await kubeletPlugins(configuration, { ...extras, actsOn }),
    log: extras.log,
    resetReadinessOnRestart: values.featureGates[RESET_GATE],
    maxParallelImagePulls: values.serializeImagePulls ? 1 : values.maxParallelImagePulls,
  };
}

/** The version of the kubelet that the node says it is. */
export const kubeletVersion = async (): Promise<string> => (await import('@podwright/cluster')).KUBELET_VERSION;

async function identify({ hostnameOverride, nodeIp }: Values<typeof AGENT>, rootDir: string): Promise<NodeIdentity> {
  const name = (hostnameOverride || hostname()).trim().toLowerCase();
  if (!/^[a-z\d]([-.a-z\d]{0,251}[a-z\d])?$/.test(name)) {
    const fix = 'Give one of letters, digits, dashes and dots with --hostname-override.';
    throw new PodwrightError('invalid-argument', `${JSON.stringify(name)} cannot be a node's name. ${fix}`);
  }
  // To the kubelet, the unspecified address means "find one".
  const given = nodeIp.filter((ip) => ip !== '0.0.0.0' && ip !== '::');
  if (given.length > 0) return { name, ips: given };
  const { defaultNodeIp } = await import('@podwright/node');
  return { name, ips: [await defaultNodeIp({ nodeName: name, preferIpv6: nodeIp[0] === '::', rootDir })] };
}
