import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { checkServerIdentity, connect as connectTls, type ConnectionOptions, type PeerCertificate } from 'node:tls';
import { onAbort } from '@podwright/contracts';

/** How to reach the API server. */
export interface Route {
  server: URL;
  proxy?: URL;
  /** Unused for an `http:` server. */
  tls: Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'pfx' | 'passphrase' | 'servername' | 'rejectUnauthorized'>;
}

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

export function addressOf(url: URL): { host: string; port: number } {
  return { host: url.hostname.replace(/^\[|]$/g, ''), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}

/** Opens a connection that is ready for HTTP. The signal has no effect on it afterwards. */
export async function dial({ server, proxy, tls }: Route, protocols: string[], signal: AbortSignal): Promise<Socket> {
  const tcp = connect({ ...addressOf(proxy ?? server), noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 });
  const unlisten = onAbort(signal, () => tcp.destroy());
  const secure = async (socket: Socket, name: string, options?: ConnectionOptions): Promise<Socket> => {
    // The certificate is checked against `host`. An address may not be sent as a server name.
    const servername = isIP(name) ? undefined : name;
    const secured = connectTls({ ...options, socket, host: name, servername, checkServerIdentity: checkIdentity });
    await once(secured.on('error', ignore), 'secureConnect', { signal });
    return secured;
  };
  try {
    let socket = tcp.on('error', ignore);
    await once(socket, 'connect', { signal });
    if (proxy?.protocol === 'https:') socket = await secure(socket, addressOf(proxy).host);
    if (proxy) await (proxy.protocol.startsWith('socks') ? askSocksProxy : askHttpProxy)(socket, proxy, server);
    if (server.protocol !== 'https:') return socket;
    return await secure(socket, tls.servername || addressOf(server).host, {
      ...tls,
      // A cluster's CA may be an intermediate, which Go trusts as it is and OpenSSL only with this.
      allowPartialTrustChain: tls.ca !== undefined,
      ALPNProtocols: protocols,
    });
  } catch (error) {
    tcp.destroy();
    throw error;
  } finally {
    unlisten();
  }
}

/** Some releases of Node 22 and 24 never find an IPv6 address in a certificate. */
function checkIdentity(host: string, certificate: PeerCertificate): Error | undefined {
  if (isIP(host) && new X509Certificate(certificate.raw).checkIP(host)) return undefined;
  return checkServerIdentity(host, certificate);
}

/** A socket's errors reach whoever uses it. Between two users, one would end the process. */
function ignore(): void {}

async function askHttpProxy(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const target = `${server.hostname}:${addressOf(server).port}`;
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64');
  const headers = { host: target, ...(proxy.username && { 'proxy-authorization': `Basic ${login}` }) };
  const asking = request({ method: 'CONNECT', path: target, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(asking, 'connect')) as [IncomingMessage];
  if (statusCode !== 200) throw new Error(`the proxy ${proxy.host} answered ${statusCode}`);
}

async function askSocksProxy(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const { SocksClient } = (await import('socks')).default;
  const login = { userId: decodeURIComponent(proxy.username), password: decodeURIComponent(proxy.password) };
  await SocksClient.createConnection({
    command: 'connect',
    proxy: { type: 5, ...addressOf(proxy), ...login },
    destination: addressOf(server),
    existing_socket: socket,
  });
}
