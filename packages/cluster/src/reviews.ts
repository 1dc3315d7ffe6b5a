import type { AccessReviews, User } from '@podwright/contracts';
import type { KubeClient } from '@podwright/kube-client';

interface TokenReview {
  status?: { authenticated?: boolean; user?: Partial<Omit<User, 'name'>> & { username?: string } };
}

/** Each call asks the API server. Whoever serves requests decides how long an answer is good for. */
export function createReviews(client: KubeClient, nodeName: string): AccessReviews {
  return {
    async reviewToken(token, signal) {
      // The API server answers an empty one with an error, not with a verdict.
      if (!token) return undefined;
      const path = '/apis/authentication.k8s.io/v1/tokenreviews';
      const { status } = await client.request<TokenReview>('POST', path, { body: { spec: { token } }, signal });
      if (status?.authenticated !== true || !status.user?.username) return undefined;
      const { username: name, uid, groups = [], extra } = status.user;
      return { name, uid, groups, extra };
    },
    async reviewAccess({ user: { name: user, uid, groups, extra }, verb, subresource }, signal) {
      const resourceAttributes = { verb, group: '', version: 'v1', resource: 'nodes', subresource, name: nodeName };
      const body = { spec: { user, uid, groups, extra, resourceAttributes } };
      const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
      const { status } = await client.request<{ status?: { allowed?: boolean } }>('POST', path, { body, signal });
      return status?.allowed === true;
    },
  };
}
