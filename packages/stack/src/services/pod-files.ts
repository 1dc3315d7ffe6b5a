import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Pod } from '@podwright/contracts';
import { fileName } from '@podwright/machine';
import { clusterDnsFor, dnsConfigOf, mergeDns, type Dns } from '@podwright/pod-model';
import { CLUSTER_DOMAIN, type Service } from './service';

/** As the kubelet forms it from its `clusterDNS`, the node's search list and the pod's `dnsConfig`. */
export function clusterDnsOf(pod: Pod, helper: { ip: string; searches: string[] }): Dns {
  const searches = helper.searches.filter((domain) => domain !== '.');
  const inherited = clusterDnsFor(pod.metadata.namespace, { servers: [helper.ip], domain: CLUSTER_DOMAIN, searches });
  return mergeDns(inherited, dnsConfigOf(pod));
}

/** On a cluster a workload's pod has a name of its own. Here the first has the workload's, and often the Service's. */
export function hidesService({ metadata, spec }: Pod, services: Service[]): boolean {
  if (!metadata.ownerReferences || spec.hostname || spec.hostnameOverride || spec.hostNetwork) return false;
  return services.some(({ namespace, name }) => namespace === metadata.namespace && name === metadata.name);
}

/** A hosts file without the pod's own name. */
export function hostsOf({ spec }: Pod): string {
  const aliases = (spec.hostAliases ?? []).map(({ ip, hostnames = [] }) => [ip, ...hostnames]);
  const rows = [['127.0.0.1', 'localhost'], ['::1', 'localhost', 'ip6-localhost', 'ip6-loopback'], ...aliases];
  return rows.map((words) => `${words.join(' ')}\n`).join('');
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
