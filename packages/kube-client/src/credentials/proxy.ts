import { BlockList, isIP } from 'node:net';
import { PodwrightError } from '@podwright/contracts';
import { addressOf } from '../transport/dial';

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1'];

/** The proxy that kubectl would use: the kubeconfig's, or else the environment's unless `NO_PROXY` exempts the server. */
export function proxyFor(server: URL, configured: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  const variable = (name: string): string => env[name.toUpperCase()] || env[name] || '';
  const exempt = [...LOOPBACK, ...variable('no_proxy').split(',')].some((rule) => exempts(rule.trim(), server));
  const proxy = configured || (exempt ? '' : variable(server.protocol.replace(':', '_proxy')));
  if (!proxy) return undefined;
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (/^(https?|socks5h?):/.test(url) && URL.canParse(url)) return new URL(url);
  const where = configured ? "The kubeconfig's proxy-url" : 'The proxy in the environment';
  throw new PodwrightError('invalid-config', `${where} is not an http, https or socks5 URL. Correct or remove it.`);
}

function exempts(rule: string, server: URL): boolean {
  const { host, port } = addressOf(server);
  if (rule === '*') return true;
  if (rule.includes('/')) return inSubnet(host, rule);
  const name = (isIP(rule) ? rule : rule.replace(new RegExp(`:${port}$`), '')).replace(/^\[|]$|^\*/g, '').toLowerCase();
  return name !== '' && (host === name || host.endsWith(name.startsWith('.') ? name : `.${name}`));
}

function inSubnet(host: string, cidr: string): boolean {
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(cidr) ?? [];
  const version = isIP(network);
  if (!version || version !== isIP(host) || Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(bits), family);
  return subnet.check(host, family);
}
