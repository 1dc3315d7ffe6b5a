import type { RuntimeStats } from '@podwright/contracts';
import type { ContainerStats } from 'dockerode';
import { requestJson } from './engine/json';
import { listImages } from './images/store';
import type { Deps } from './deps';

export function createStats({ engine, daemon, inventory }: Deps): RuntimeStats {
  async function ask<T>(id: string, what: string, query: Record<string, boolean>, signal: AbortSignal): Promise<T> {
    await inventory.get(id, signal);
    return requestJson<T>(engine, { method: 'GET', path: `/containers/${id}/${what}`, query }, signal);
  }

  return {
    pid: async (id, signal) => (await inventory.get(id, signal)).pid || undefined,
    async usage(id, signal) {
      const answer = await ask<ContainerStats>(id, 'stats', { stream: false, 'one-shot': true }, signal);
      const { usage, stats } = answer.memory_stats;
      if (!usage) return undefined;
      const inactive = stats?.total_inactive_file ?? stats?.inactive_file ?? 0;
      return { cpuNanoseconds: answer.cpu_stats.cpu_usage.total_usage, workingSetBytes: Math.max(0, usage - inactive) };
    },
    async storage(id, signal) {
      const { layerFolder, logFile } = await inventory.get(id, signal);
      // Docker's own figure counts a sparse file in full, and no inodes.
      if (layerFolder) return { layer: { path: layerFolder }, logFile };
      const { SizeRw = 0 } = await ask<{ SizeRw?: number }>(id, 'json', { size: true }, signal);
      return { layer: { usedBytes: SizeRw, measuredAt: engine.clock.now() }, logFile };
    },
    async imageStore(signal) {
      const [{ DockerRootDir: path }, images] = await Promise.all([daemon.info(signal), listImages(engine, signal)]);
      return path ? { path, usedBytes: images.reduce((sum, { sizeBytes = 0 }) => sum + sizeBytes, 0) } : undefined;
    },
  };
}
