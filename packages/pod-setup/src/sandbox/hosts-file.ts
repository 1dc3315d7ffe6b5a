import { readFile } from 'node:fs/promises';
import type { Pod } from '@podwright/contracts';
import { ignoreMissing } from '@podwright/machine';
import type { PodSetupOptions } from '../options';
import { hostNamesOf } from './host-name';
import { word } from './words';

const WELL_KNOWN = [
  ['127.0.0.1', 'localhost'],
  ['::1', 'localhost ip6-localhost ip6-loopback'],
  ['fe00::0', 'ip6-localnet'],
  ['fe00::0', 'ip6-mcastprefix'],
  ['fe00::1', 'ip6-allnodes'],
  ['fe00::2', 'ip6-allrouters'],
];

const lines = (rows: string[][]): string => rows.map((row) => `${row.join('\t')}\n`).join('');

/** The text of the pod's `/etc/hosts`. */
export async function hostsOf(pod: Pod, podIps: string[], options: PodSetupOptions): Promise<string> {
  const aliases = (pod.spec.hostAliases ?? []).map(({ ip, hostnames }, index) =>
    [ip, ...(hostnames ?? [])].map((text) => word(text, `spec.hostAliases[${index}]`)),
  );
  const added = aliases.length > 0 ? `\n# Entries added by HostAliases.\n${lines(aliases)}` : '';
  if (pod.spec.hostNetwork) {
    const ofNode = await readFile(options.hostsFile ?? '/etc/hosts', 'utf8').catch(ignoreMissing);
    return `# Kubernetes-managed hosts file (host network).\n${ofNode ?? ''}${added}`;
  }
  const own = podIps.map((ip) => [ip, ...hostNamesOf(pod, options.clusterDomain)]);
  return `# Kubernetes-managed hosts file.\n${lines([...WELL_KNOWN, ...own])}${added}`;
}
