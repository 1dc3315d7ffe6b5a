import { once } from 'node:events';
import { Agent, get, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { PodwrightError } from '@podwright/contracts';
import type { DockerOptions } from '../options';
import { findEndpoint, type Endpoint } from './endpoint';
import { toCodedError } from './errors';

// Minor numbers of the API: 1.41 is Engine 20.10's, and 1.47 is Engine 27's.
const OLDEST_API = 41;
const NEWEST_API = 47;

/** The answer to `GET /version`. */
export interface DaemonVersion {
  Version?: string;
  ApiVersion?: string;
  MinAPIVersion?: string;
  Os?: string;
}

export interface Handshake {
  url: string;
  /** Dials the endpoint, whatever a request names. */
  agent: Agent;
  version: string;
  apiVersion: string;
}

/** Rejects, saying why and what to do, unless a Docker that Podwright can use answers. */
export async function handshake(
  { endpoint, env = process.env }: DockerOptions,
  signal: AbortSignal,
): Promise<Handshake> {
  const found = await findEndpoint(endpoint, env);
  const agent = await createAgent(found);
  try {
    // Of all calls, only the ping is promised to work with no version in its path.
    const newest = (await ask(agent, '/_ping', signal)).resume().headers['api-version'];
    const daemon = Object(await json(await ask(agent, `/v${String(newest)}/version`, signal))) as DaemonVersion;
    return { url: found.url, agent, version: daemon.Version ?? '', apiVersion: negotiate(daemon) };
  } catch (error) {
    agent.destroy();
    throw toCodedError(error, found.url);
  }
}

async function ask(agent: Agent, path: string, signal: AbortSignal): Promise<IncomingMessage> {
  const request = get({ agent, path, signal }).on('error', () => {});
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  if (response.statusCode !== 200) throw new Error(`HTTP status ${response.statusCode} for ${path}`);
  return response;
}

/** The newest version that both know. A daemon that has dropped all of those is asked for its oldest. */
export function negotiate({ Version, ApiVersion, MinAPIVersion, Os = 'linux' }: DaemonVersion): string {
  const minor = (version: string = ''): number => Number(/^1\.(\d+)$/.exec(version)?.[1] ?? 0);
  if (minor(ApiVersion) < OLDEST_API) {
    throw new PodwrightError(
      'unsupported',
      `Docker ${Version} (API ${ApiVersion}) is too old. Install 20.10 or later.`,
    );
  }
  if (Os !== 'linux') throw new PodwrightError('unsupported', `Docker runs ${Os} containers. Switch it to Linux ones.`);
  return `v1.${Math.max(minor(MinAPIVersion), Math.min(minor(ApiVersion), NEWEST_API))}`;
}

async function createAgent({ address, tls }: Endpoint): Promise<Agent> {
  const secure = tls && (await import('node:tls'));
  // A daemon that is shutting down still serves the connections that it has. Over one, the agent would start again the
  // containers that the daemon has just stopped, only for them to be killed a second time.
  return Object.assign(new Agent({ keepAlive: false }), {
    createConnection: () => (secure ? secure.connect({ ...address, ...tls }) : connect(address)),
    // dockerode formats each request's options for a debug line, wanted or not, and would walk every socket.
    [inspect.custom]: () => 'Agent',
  });
}
