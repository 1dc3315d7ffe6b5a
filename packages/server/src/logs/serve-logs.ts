import { once } from 'node:events';
import { PodwrightError, type RouteContext } from '@podwright/contracts';
import { findPod } from '../find-container';
import { readContainerLog, type LogRequest } from './read-container-log';

export async function serveLogs({ host, params, query, response, signal }: RouteContext): Promise<void> {
  const { namespace = '', name = '', container = '' } = params;
  const options = parseLogQuery(query, host.clock.now());
  const { pod } = findPod(host.pods, { namespace, name });
  const log = readContainerLog(host.runtime, pod, { ...options, container, signal });
  response.setHeader('Content-Type', 'text/plain').setHeader('X-Content-Type-Options', 'nosniff');
  // A follower may wait long for a line. Anyone else gets the headers with the first, so an early error has its status.
  if (options.follow) response.flushHeaders();
  for await (const bytes of log) if (!response.write(bytes)) await once(response, 'drain', { signal });
  response.end();
}

export function parseLogQuery(query: URLSearchParams, now: number): Omit<LogRequest, 'container' | 'signal'> {
  const invalid = (message: string): Error => new PodwrightError('invalid-argument', message);
  const flag = (name: string): boolean => query.has(name) && !/^(0|false)$/i.test(query.get(name)!);
  const count = (name: string, least: number): number | undefined => {
    const text = query.get(name);
    if (text === null) return undefined;
    if (/^\d{1,19}$/.test(text) && Number(text) >= least) return Number(text);
    throw invalid(`${name} must be a whole number, ${least} or more`);
  };

  const sinceSeconds = count('sinceSeconds', 1);
  const sinceTime = query.get('sinceTime');
  if (sinceTime && sinceSeconds) throw invalid('at most one of sinceTime and sinceSeconds may be given');
  if (
    sinceTime &&
    !(/^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$/.test(sinceTime) && Number.isFinite(Date.parse(sinceTime)))
  ) {
    throw invalid('sinceTime must be an RFC 3339 time, such as 2030-01-01T00:00:00Z');
  }
  if ((query.get('stream') ?? 'All') !== 'All') throw invalid('stream must be All: this node does not split logs');
  return {
    follow: flag('follow'),
    previous: flag('previous'),
    timestamps: flag('timestamps'),
    tail: count('tailLines', 0),
    limitBytes: count('limitBytes', 1),
    since: sinceTime ? Date.parse(sinceTime) : sinceSeconds && Math.max(0, now - sinceSeconds * 1000),
  };
}
