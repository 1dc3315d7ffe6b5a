import type { Api } from './api/client';
import type { Cluster, ClusterUser } from './options';

interface TokenReview {
  status?: { authenticated?: boolean; user?: Partial<Omit<ClusterUser, 'name'>> & { username?: string } };
}

export type Reviews = Pick<Cluster, 'reviewToken' | 'reviewAccess'>;

/** Each call asks the API server. Whoever serves requests decides how long an answer is good for. */
export function createReviews(api: Api, nodeName: string): Reviews {
  return {
    async reviewToken(token, signal) {
      // The API server answers an empty one with an error, not with a verdict.
      if (!token) return undefined;
      const path = '/apis/authentication.k8s.io/v1/tokenreviews';
      const { status } = await api.request<TokenReview>('POST', path, { body: { spec: { token } }, signal });
      if (status?.authenticated !== true || !status.user?.username) return undefined;
      const { username: name, uid, groups = [], extra } = status.user;
      return { name, uid, groups, extra };
    },
    async reviewAccess({ user: { name: user, uid, groups, extra }, verb, subresource }, signal) {
      const resourceAttributes = { verb, group: '', version: 'v1', resource: 'nodes', subresource, name: nodeName };
      const body = { spec: { user, uid, groups, extra, resourceAttributes } };
      const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
      const { status } = await api.request<{ status?: { allowed?: boolean } }>('POST', path, { body, signal });
      return status?.allowed === true;
    },
  };
}
