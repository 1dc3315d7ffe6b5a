import { messageOf, PodwrightError, type PluginHost } from '@podwright/contracts';
import type { KubeletServerOptions, User } from '../options';
import { createReviewCache } from './review-cache';

const VERBS = new Map([
  ['GET', 'get'],
  ['HEAD', 'get'],
  ['POST', 'create'],
  ['PUT', 'update'],
  ['PATCH', 'patch'],
  ['DELETE', 'delete'],
]);

/** By a path's first segment. The right to any one of the subresources will do. */
const SUBRESOURCES = new Map([
  ['metrics', ['metrics']],
  ['stats', ['stats']],
  ['pods', ['pods', 'proxy']],
  ['logs', ['log']],
  ['checkpoint', ['checkpoint']],
  ['configz', ['configz', 'proxy']],
  ['runningpods', ['pods', 'proxy']],
  ['healthz', ['healthz', 'proxy']],
]);

/** Rejects with `permission-denied`, or with `operation-failed` if the review cannot be had. */
export type Authorize = (user: User, method: string, route: string) => Promise<void>;

export function createAuthorizer(host: PluginHost, options: KubeletServerOptions['authorization']): Authorize {
  if (options === 'AlwaysAllow') return () => Promise.resolve();
  const { reviewAccess, cacheAllowedMs = 300_000, cacheDeniedMs = 30_000 } = options;
  const keepMs = (allowed: boolean): number => (allowed ? cacheAllowedMs : cacheDeniedMs);
  const reviews = createReviewCache(host, 'The SubjectAccessReview', keepMs);

  return async (user, method, route) => {
    const verb = VERBS.get(method) ?? method.toLowerCase();
    const subresources = SUBRESOURCES.get(route) ?? ['proxy'];
    const asked = `user=${user.name}, verb=${verb}, resource=nodes, subresource(s)=[${subresources.join(' ')}]`;
    for (const subresource of subresources) {
      const request = { user, verb, subresource };
      try {
        if (await reviews(JSON.stringify(request), (signal) => reviewAccess(request, signal))) return;
      } catch (cause) {
        host.log.warn("Could not review a caller's rights", { user: user.name, error: messageOf(cause) });
        throw new PodwrightError('operation-failed', `Authorization error (${asked})`, { cause });
      }
    }
    throw new PodwrightError('permission-denied', `Forbidden (${asked})`);
  };
}
