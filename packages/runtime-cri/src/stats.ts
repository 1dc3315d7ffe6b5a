import type { DiskUsage, RuntimeStats } from '@podwright/contracts';
import { unlessGone } from './client';
import type { Deps } from './deps';
import { parseInfo } from './describe';
import type * as cri from './generated/cri';
import { toMs } from './observed';

function toDiskUsage({ usedBytes, inodesUsed }: cri.FilesystemUsage): DiskUsage {
  return { usedBytes: usedBytes?.value ?? 0, inodesUsed: inodesUsed?.value };
}

export function createStats({ client, inventory }: Deps): RuntimeStats {
  async function statsOf(containerId: string, signal: AbortSignal): Promise<cri.ContainerStats | undefined> {
    return (await client.call('ContainerStats', { containerId }, signal)).stats;
  }

  return {
    async pid(id, signal) {
      const container = inventory.isSandbox(id)
        ? undefined
        : await client.call('ContainerStatus', { containerId: id, verbose: true }, signal).catch(unlessGone);
      const { info } =
        container ?? (await client.call('PodSandboxStatus', { podSandboxId: id, verbose: true }, signal));
      return Number(parseInfo(info.info).pid) || undefined;
    },
    async usage(id, signal) {
      const { cpu, memory } = (await statsOf(id, signal)) ?? {};
      if (!cpu?.usageCoreNanoSeconds || !memory?.workingSetBytes) return undefined;
      return { cpuNanoseconds: cpu.usageCoreNanoSeconds.value, workingSetBytes: memory.workingSetBytes.value };
    },
    async storage(id, signal) {
      const { logPath } = inventory.cached(id) ?? (await inventory.inspect(id, signal));
      const layer = (await statsOf(id, signal))?.writableLayer;
      return {
        // containerd measures layers every ten seconds, and gives no time for one that it has not come to yet.
        layer: layer?.timestamp ? { ...toDiskUsage(layer), measuredAt: toMs(layer.timestamp) } : undefined,
        logFile: logPath || undefined,
      };
    },
    async imageStore(signal) {
      const [store] = (await client.call('ImageFsInfo', {}, signal)).imageFilesystems;
      return store?.fsId && { path: store.fsId.mountpoint, ...toDiskUsage(store) };
    },
  };
}
