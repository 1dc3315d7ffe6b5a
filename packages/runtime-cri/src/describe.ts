import { hasCode, messageOf, PodwrightError, type RuntimeInfo } from '@podwright/contracts';
import type { CriClient } from './client';

const DRIVERS = { SYSTEMD: 'systemd', CGROUPFS: 'cgroupfs' } as const;

export async function describe(client: CriClient, signal: AbortSignal): Promise<RuntimeInfo> {
  const [{ runtimeName: name, runtimeVersion: version }, { status }] = await Promise.all([
    client.call('Version', {}, signal),
    client.call('Status', {}, signal),
  ]);
  const problemWith = (type: string): string | undefined => {
    const condition = status?.conditions.find((each) => each.type === type);
    return condition?.status ? undefined : condition?.message || condition?.reason || `it does not report ${type}`;
  };
  const problem = problemWith('RuntimeReady');
  if (problem) throw new PodwrightError('unavailable', `${name} is not ready: ${problem}`);
  return { name, version, networkProblem: problemWith('NetworkReady') };
}

export async function askCgroupDriver(
  client: CriClient,
  signal: AbortSignal,
): Promise<'cgroupfs' | 'systemd' | undefined> {
  try {
    const { linux } = await client.call('RuntimeConfig', {}, signal);
    return linux && DRIVERS[linux.cgroupDriver];
  } catch (error) {
    // Some builds of containerd say that they lack this call in words alone.
    if (hasCode(error, 'unsupported') || /not implemented/.test(messageOf(error))) return undefined;
    throw error;
  }
}
