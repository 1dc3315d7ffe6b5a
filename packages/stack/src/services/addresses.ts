import { randomInt } from 'node:crypto';
import { isIPv4 } from 'node:net';
import { PodwrightError } from '@podwright/contracts';

const ATTEMPTS = 32;
const LONGEST_PREFIX = 26;

/**
 * Picks a Service's address in the pods' own subnet, so that no pod needs a route to it. Runtimes hand out addresses
 * from the bottom, so it comes from the top half, and at random, so that runs that start together pick different ones.
 */
export async function pickAddress(cidr: string, tryToTake: (address: string) => Promise<boolean>): Promise<string> {
  const [own = '', prefix] = cidr.split('/');
  if (isIPv4(own) && Number(prefix) <= LONGEST_PREFIX) {
    const size = 2 ** (32 - Number(prefix));
    const bytes = Buffer.from(own.split('.').map(Number));
    const first = bytes.readUInt32BE() - (bytes.readUInt32BE() % size);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      // The last is for broadcasts, and the one before it is often a gateway's.
      bytes.writeUInt32BE(first + randomInt(size / 2, size - 2));
      const address = bytes.join('.');
      if (address !== own && (await tryToTake(address))) return address;
    }
  }
  throw new PodwrightError('unsupported', `the pods' network (${cidr}) has no IPv4 address to spare`);
}
