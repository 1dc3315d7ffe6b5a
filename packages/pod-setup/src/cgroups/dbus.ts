// As much of D-Bus as it takes to call systemd. `busctl` needs a bus daemon, which a kind node does not have.
import { existsSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { messageOf, onAbort, PodwrightError } from '@podwright/contracts';

/** A value, after its signature. Arrays hold structs alone. */
export type DbusValue =
  | ['s' | 'o' | 'g', string]
  | ['y' | 'u' | 'b', number]
  | ['t', bigint]
  | ['v', DbusValue]
  | [`a(${string})`, DbusValue[][]];

/** Calls a method of systemd's manager. Rejects with its error message. */
export type CallSystemd = (method: string, args: DbusValue[], signal: AbortSignal) => Promise<void>;

const PRIVATE_SOCKET = '/run/systemd/private';
const SYSTEM_BUS = '/run/dbus/system_bus_socket';
const MANAGER = {
  destination: 'org.freedesktop.systemd1',
  path: '/org/freedesktop/systemd1',
  interface: 'org.freedesktop.systemd1.Manager',
};
const BUS = { destination: 'org.freedesktop.DBus', path: '/org/freedesktop/DBus', interface: 'org.freedesktop.DBus' };
const TYPE = { call: 1, return: 2, error: 3 };
const FIELD = { path: 1, interface: 2, member: 3, destination: 6, signature: 8 };
const FIXED_HEADER_BYTES = 16;
const TIMEOUT_MS = 25_000;

const alignedTo = (size: number, offset: number): number => Math.ceil(offset / size) * size;

/** Little-endian, from an offset that is a multiple of 8. */
function encode(values: DbusValue[]): Buffer {
  const bytes: number[] = [];
  const align = (size: number): void => void bytes.push(...Buffer.alloc(alignedTo(size, bytes.length) - bytes.length));
  const bytesOf = (value: number | bigint, size: number): number[] =>
    Array.from({ length: size }, (_, index) => Number((BigInt(value) >> BigInt(8 * index)) & 0xffn));
  function integer(value: number | bigint, size: number): void {
    align(size);
    bytes.push(...bytesOf(value, size));
  }
  function write([type, value]: DbusValue): void {
    if (typeof value === 'string') {
      integer(Buffer.byteLength(value), type === 'g' ? 1 : 4);
      bytes.push(...Buffer.from(value), 0);
    } else if (typeof value !== 'object') integer(value, type === 'y' ? 1 : type === 't' ? 8 : 4);
    else if (type === 'v') for (const part of [['g', value[0]], value] as DbusValue[]) write(part);
    else {
      integer(0, 4);
      const lengthAt = bytes.length - 4;
      align(8);
      const start = bytes.length;
      for (const struct of value as DbusValue[][]) {
        align(8);
        struct.forEach(write);
      }
      bytes.splice(lengthAt, 4, ...bytesOf(bytes.length - start, 4));
    }
  }
  values.forEach(write);
  return Buffer.from(bytes);
}

function encodeCall(serial: number, target: typeof MANAGER, member: string, args: DbusValue[]): Buffer {
  const body = encode(args);
  const field = (code: number, value: DbusValue): DbusValue[] => [
    ['y', code],
    ['v', value],
  ];
  const fields = [
    field(FIELD.path, ['o', target.path]),
    field(FIELD.interface, ['s', target.interface]),
    field(FIELD.member, ['s', member]),
    field(FIELD.destination, ['s', target.destination]),
    field(FIELD.signature, ['g', args.map(([type]) => type).join('')]),
  ];
  const [littleEndian, flags, version] = ['l'.charCodeAt(0), 0, 1];
  const start = [littleEndian, TYPE.call, flags, version].map((byte): DbusValue => ['y', byte]);
  const header = encode([...start, ['u', body.length], ['u', serial], ['a(yv)', fields]]);
  return Buffer.concat([Buffer.concat([header], alignedTo(8, header.length)), body]);
}

/** Nothing until the first message is whole. An error's body begins with its text. */
function decodeMessage(data: Buffer): { length: number; type: number; errorText?: string } | undefined {
  if (data.length < FIXED_HEADER_BYTES) return undefined;
  const uint32 = (at: number): number =>
    data.toString('latin1', 0, 1) === 'l' ? data.readUInt32LE(at) : data.readUInt32BE(at);
  const bodyAt = alignedTo(8, FIXED_HEADER_BYTES + uint32(12));
  const [length, type] = [bodyAt + uint32(4), data[1]!];
  if (data.length < length) return undefined;
  if (type !== TYPE.error) return { length, type };
  return {
    length,
    type,
    errorText: length > bodyAt ? data.toString('utf8', bodyAt + 4, bodyAt + 4 + uint32(bodyAt)) : 'it refused',
  };
}

/** One connection for each call. On a bus, a client says hello first; on systemd's own socket it must not. */
export function systemdAt(path: string, { isBus }: { isBus: boolean }): CallSystemd {
  return async (method, args, signal) => {
    signal.throwIfAborted();
    const calls = [...(isBus ? [encodeCall(1, BUS, 'Hello', [])] : []), encodeCall(2, MANAGER, method, args)];
    // Node's own `signal` option would leave a listener behind for each call.
    const socket: Socket = connect(path).setTimeout(TIMEOUT_MS, () => socket.destroy(new Error('it does not answer')));
    const unlisten = onAbort(signal, () => socket.destroy());
    socket.write(`\0AUTH EXTERNAL ${Buffer.from(String(process.geteuid?.())).toString('hex')}\r\nBEGIN\r\n`);
    let unread = Buffer.alloc(0);
    let unanswered: number | undefined;
    try {
      for await (const chunk of socket as AsyncIterable<Buffer>) {
        unread = Buffer.concat([unread, chunk]);
        if (unanswered === undefined) {
          const end = unread.indexOf('\r\n');
          if (end === -1) continue;
          if (unread.toString('latin1', 0, 2) !== 'OK') throw new Error('it does not let this user in');
          [unread, unanswered] = [unread.subarray(end + 2), calls.length];
          socket.write(Buffer.concat(calls));
        }
        for (let message; (message = decodeMessage(unread)); unread = unread.subarray(message.length)) {
          if (message.errorText !== undefined) throw new Error(message.errorText);
          if (message.type === TYPE.return && --unanswered === 0) return;
        }
      }
      throw new Error('it closed the connection');
    } catch (cause) {
      signal.throwIfAborted();
      throw new PodwrightError('operation-failed', `systemd's ${method} failed: ${messageOf(cause)}`, { cause });
    } finally {
      unlisten();
    }
  };
}

/** An agent in a container may have been given the system bus alone. */
export const callSystemd: CallSystemd = (...call) => {
  const isBus = !existsSync(PRIVATE_SOCKET) && existsSync(SYSTEM_BUS);
  return systemdAt(isBus ? SYSTEM_BUS : PRIVATE_SOCKET, { isBus })(...call);
};
