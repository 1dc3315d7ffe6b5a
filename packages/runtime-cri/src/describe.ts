import { hasCode, messageOf, PodwrightError, type RuntimeInfo } from '@podwright/contracts';
import type { CriClient } from './client';

const DRIVERS = { SYSTEMD: 'systemd', CGROUPFS: 'cgroupfs' } as const;

export async function describe(client: CriClient, signal: AbortSignal): Promise<RuntimeInfo> {
  const [{ runtimeName: name, runtimeVersion: version }, { status, runtimeHandlers, features }] = await Promise.all([
    client.call('Version', {}, signal),
    client.call('Status', {}, signal),
  ]);
  const problemWith = (type: string): string | undefined => {
    const condition = status?.conditions.find((each) => each.type === type);
    return condition?.status ? undefined : condition?.message || condition?.reason || `it does not report ${type}`;
  };
  const problem = problemWith('RuntimeReady');
  if (problem) throw new PodwrightError('unavailable', `${name} is not ready: ${problem}`);
  const handlers = runtimeHandlers.map((handler) => ({ name: handler.name, ...handler.features }));
  return {
    name,
    version,
    networkProblem: problemWith('NetworkReady'),
    // containerd lists them in another order each time.
    handlers: handlers.length > 0 ? handlers.sort((a, b) => (a.name < b.name ? -1 : 1)) : undefined,
    features,
  };
}

/** One entry of a verbose status, whose form is each runtime's own. Empty if it is absent or no JSON object. */
export function parseInfo(text: string = '{}'): Record<string, unknown> {
  try {
    return Object(JSON.parse(text)) as Record<string, unknown>;
  } catch {
    return {};
  }
}

/** containerd's settings, which only its verbose status tells. Empty for another runtime. */
export async function askSettings(client: CriClient, signal: AbortSignal): Promise<Record<string, unknown>> {
  return parseInfo((await client.call('Status', { verbose: true }, signal)).info.config);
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
