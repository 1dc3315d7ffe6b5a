import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { messageOf, type PluginHost } from '@podwright/contracts';
import type { AuthenticationOptions, User } from '../options';
import { createReviewCache } from './review-cache';

const ANONYMOUS: User = { name: 'system:anonymous', groups: ['system:unauthenticated'] };

/** Resolves to nothing for a caller who is not to be let in. */
export type Authenticate = (request: IncomingMessage) => Promise<User | undefined>;

export function createAuthenticator(host: PluginHost, options: AuthenticationOptions): Authenticate {
  const { reviewToken, anonymous, cacheMs = 120_000 } = options;
  const reviews = createReviewCache<User | undefined>(host, 'The TokenReview', () => cacheMs);

  return async (request) => {
    const socket = request.socket as TLSSocket;
    const certificate = socket.getPeerCertificate();
    const presented = Boolean(certificate?.raw);
    // A connection can outlast the certificate that opened it.
    if (presented && socket.authorized && Date.parse(certificate.valid_to) >= host.clock.now()) {
      // Node gives an attribute that repeats as a list.
      const name = [certificate.subject?.CN ?? []].flat().at(-1);
      if (name) return authenticated({ name, groups: [certificate.subject.O ?? []].flat() });
    }

    const token = /^bearer +(\S+)/i.exec(request.headers.authorization ?? '')?.[1];
    if (!token || !reviewToken) return anonymous && !presented ? ANONYMOUS : undefined;
    try {
      const user = await reviews(token, (signal) => reviewToken(token, signal));
      return user && authenticated(user);
    } catch (error) {
      host.log.warn("Could not review a caller's token", { error: messageOf(error) });
      return undefined;
    }
  };
}

function authenticated(user: User): User {
  return { ...user, groups: [...new Set([...user.groups, 'system:authenticated'])] };
}
