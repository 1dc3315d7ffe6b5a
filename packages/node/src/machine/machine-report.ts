import { utimes } from 'node:fs/promises';
import { messageOf, onAbort, type Cancel, type NodeReport, type Plugin, type PluginHost } from '@podwright/contracts';
import type { Machine } from './machine';
import { noteNodeIp } from './node-ip';

export interface MachineReportOptions extends Pick<Machine, 'capacity' | 'allocatable'> {
  /** The node is not ready while this folder's disk does not answer. */
  rootDir: string;
}

const DISK_CHECK_PERIOD_MS = 10_000;
const DISK_TIMEOUT_MS = 15_000;

/** Puts the machine's capacity, allocatable resources and addresses into the node's report, and watches its disk. */
export function machineReport({ capacity, allocatable, rootDir }: MachineReportOptions): Plugin {
  let noting: Promise<void> | undefined;
  return {
    name: 'machine-report',
    start(host) {
      const { name, ips } = host.node;
      const addresses = [
        ...ips.map((address) => ({ type: 'InternalIP', address })),
        { type: 'Hostname', address: name },
      ];
      const share: NodeReport = { capacity, allocatable, addresses };
      host.nodeReport.set(share);
      if (ips[0])
        noting = noteNodeIp(rootDir, ips[0]).catch((error: unknown) =>
          host.log.debug(`Cannot note the node's address: ${messageOf(error)}`),
        );
      watchDisk(host, rootDir, (problem) => {
        if (problem) host.log.error(`The node is not ready: ${problem}`);
        host.nodeReport.set(problem ? { ...share, notReady: [problem] } : share);
      });
    },
    stop: () => noting,
  };
}

/**
 * One small write at a time, through the thread pool that all the agent's file calls share, so it also notices when
 * that is blocked. An error is an answer: a disk that is full or read-only holds nothing up.
 */
function watchDisk({ clock, signal }: PluginHost, rootDir: string, onChange: (problem?: string) => void): void {
  let cancel: Cancel = clock.after(DISK_CHECK_PERIOD_MS, () => void check());
  onAbort(signal, () => cancel());

  async function check(): Promise<void> {
    let isLate = false;
    cancel = clock.after(DISK_TIMEOUT_MS, () => {
      isLate = true;
      onChange(`the disk under ${rootDir} has not answered for ${DISK_TIMEOUT_MS / 1000} s`);
    });
    const now = new Date(clock.now());
    await utimes(rootDir, now, now).catch(() => {});
    cancel();
    if (signal.aborted) return;
    if (isLate) onChange();
    cancel = clock.after(DISK_CHECK_PERIOD_MS, () => void check());
  }
}
