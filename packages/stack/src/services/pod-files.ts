import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Pod, SandboxConfig } from '@podwright/contracts';
import { fileName } from '@podwright/machine';
import { CLUSTER_DOMAIN, type Service } from './service';

type Dns = NonNullable<SandboxConfig['dns']>;

export function usesClusterDns({ spec: { dnsPolicy = 'ClusterFirst', hostNetwork } }: Pod): boolean {
  return dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork);
}

/** As the kubelet forms it from its `clusterDNS`, the node's search list and the pod's `dnsConfig`. */
export function clusterDnsOf({ metadata, spec }: Pod, helper: { ip: string; searches: string[] }): Dns {
  const { nameservers = [], searches = [], options = [] } = spec.dnsConfig ?? {};
  const own = options.map(({ name, value }) => (value ? `${name}:${value}` : name));
  const ofCluster = [`${metadata.namespace}.svc.${CLUSTER_DOMAIN}`, `svc.${CLUSTER_DOMAIN}`, CLUSTER_DOMAIN];
  return {
    servers: [helper.ip, ...nameservers].slice(0, 3),
    searches: [...new Set([...ofCluster, ...helper.searches.filter((domain) => domain !== '.'), ...searches])],
    options: options.some(({ name }) => name === 'ndots') ? own : ['ndots:5', ...own],
  };
}

const textOf = (rows: string[][]): string => rows.map((words) => `${words.join(' ')}\n`).join('');

export function resolvConfOf({ servers, searches, options }: Dns): string {
  const rows = [['search', ...searches], ...servers.map((server) => ['nameserver', server]), ['options', ...options]];
  return textOf(rows.filter((words) => words.length > 1));
}

/** On a cluster a workload's pod has a name of its own. Here the first has the workload's, and often the Service's. */
export function hidesService({ metadata, spec }: Pod, services: Service[]): boolean {
  if (!metadata.ownerReferences || spec.hostname || spec.hostnameOverride || spec.hostNetwork) return false;
  return services.some(({ namespace, name }) => namespace === metadata.namespace && name === metadata.name);
}

/** A hosts file without the pod's own name. */
export function hostsOf({ spec }: Pod): string {
  const aliases = (spec.hostAliases ?? []).map(({ ip, hostnames = [] }) => [ip, ...hostnames]);
  return textOf([['127.0.0.1', 'localhost'], ['::1', 'localhost', 'ip6-localhost', 'ip6-loopback'], ...aliases]);
}

export interface PodFiles {
  /** Resolves to the file's path. It is written in place, so containers that have it mounted see the new text. */
  write(uid: string, name: string, text: string): Promise<string>;
  remove(uid: string): Promise<void>;
}

export function createPodFiles(directory: string): PodFiles {
  const written = new Map<string, Map<string, { text: string; done: Promise<void> }>>();
  return {
    async write(uid, name, text) {
      const folder = join(directory, fileName(uid));
      const path = join(folder, name);
      const files = written.get(uid) ?? new Map<string, { text: string; done: Promise<void> }>();
      written.set(uid, files);
      const write = async (): Promise<void> => {
        await mkdir(folder, { recursive: true });
        await writeFile(path, text);
        await chmod(path, 0o644);
      };
      // A write empties the file for a moment, under the pod's other containers.
      if (files.get(name)?.text !== text) files.set(name, { text, done: write() });
      await files.get(name)!.done.catch((error: unknown) => {
        files.delete(name);
        throw error;
      });
      return path;
    },
    async remove(uid) {
      if (written.delete(uid)) await rm(join(directory, fileName(uid)), { recursive: true, force: true });
    },
  };
}
