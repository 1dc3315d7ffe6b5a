import type { RegistryCredentials } from '@podwright/contracts';
import { parseImageName } from './image';

const DOCKER_HUB = /^(?:(?:index|registry-1)\.)?docker\.io$/;

/** Where an image is pulled from: `busybox:1` is `library/busybox` at `docker.io`. */
export function locateImage(image: string): { registry: string; repository: string } | undefined {
  const name = parseImageName(image);
  if (!name) return undefined;
  const registry = canonical(name.registry ?? 'docker.io');
  const official = registry === 'docker.io' && !name.repository.includes('/');
  return { registry, repository: `${official ? 'library/' : ''}${name.repository}` };
}

/** The entries whose host, port and path cover the image, the most specific first. */
export function credentialsFor(image: string, entries: RegistryCredentials[]): RegistryCredentials[] {
  const name = locateImage(image);
  if (!name) return [];
  return entries
    .map((entry) => ({ entry, ...scopeOf(entry.server) }))
    .filter(({ host, path }) => hostMatches(host, name.registry) && `${name.repository}/`.startsWith(path))
    .sort((a, b) => b.path.length - a.path.length || Number(a.host.includes('*')) - Number(b.host.includes('*')))
    .map(({ entry }) => entry);
}

function canonical(host: string): string {
  return DOCKER_HUB.test(host) ? 'docker.io' : host.toLowerCase();
}

function scopeOf(server: string): { host: string; path: string } {
  const [host = '', ...steps] = server.replace(/^https?:\/\//, '').split('/');
  // `docker login` keeps the API's version in the address.
  const path = steps.filter((step, index) => step && !(index === 0 && /^v[12]$/.test(step)));
  return { host: canonical(host), path: path.map((step) => `${step}/`).join('') };
}

/** A `*` stands for any part of one label. The ports must be the same. */
function hostMatches(pattern: string, host: string): boolean {
  const portOf = (address: string): string => /:\d+$/.exec(address)?.[0] ?? '';
  const [wanted, actual] = [pattern, host].map((address) => address.replace(/:\d+$/, '').split('.'));
  if (portOf(pattern) !== portOf(host) || wanted!.length !== actual!.length) return false;
  return wanted!.every((glob, index) => globMatches(glob, actual![index]!));
}

function globMatches(glob: string, label: string): boolean {
  const [first = '', ...middle] = glob.split('*');
  const last = middle.pop();
  if (last === undefined) return glob === label;
  let from = first.length;
  for (const piece of middle) {
    const at = label.indexOf(piece, from);
    if (at === -1) return false;
    from = at + piece.length;
  }
  return label.startsWith(first) && label.slice(from).endsWith(last);
}
