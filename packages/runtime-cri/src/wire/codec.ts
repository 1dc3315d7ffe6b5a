import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { messageOf, PodwrightError } from '@podwright/contracts';
import { ENUMS, MESSAGES, type Field } from '../generated/schema';

// Protocol Buffers by table. Generated code for the same messages is many times the size, and is all loaded at start.

type Message = Record<string, unknown>;

/** A message to send, in which any field may be left out. */
export type Draft<T> = T extends Buffer | string | number | boolean
  ? T
  : T extends (infer Item)[]
    ? Draft<Item>[]
    : { [K in keyof T]?: Draft<T[K]> };

interface Scalar {
  zero: unknown;
  wireType: WireType;
  read(reader: BinaryReader): unknown;
  write(writer: BinaryWriter, value: unknown): void;
}

function scalar<T>(
  zero: T,
  read: (reader: BinaryReader) => T,
  write: (writer: BinaryWriter, value: T) => void,
): Scalar {
  const wireType = typeof zero === 'number' || typeof zero === 'boolean' ? WireType.Varint : WireType.LengthDelimited;
  return { zero, wireType, read, write };
}

const toBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

// 64-bit integers become numbers. The only ones past 2^53 are times in nanoseconds, of which milliseconds are used.
// prettier-ignore
const SCALARS: Record<string, Scalar> = {
  string: scalar('', (r) => toBuffer(r.bytes()).toString(), (w, v) => w.bytes(Buffer.from(v))),
  bytes: scalar<Buffer>(Buffer.alloc(0), (r) => toBuffer(r.bytes()), (w, v) => w.bytes(v)),
  bool: scalar(false, (r) => r.bool(), (w, v) => w.bool(v)),
  int32: scalar(0, (r) => r.int32(), (w, v) => w.int32(v)),
  uint32: scalar(0, (r) => r.uint32(), (w, v) => w.uint32(v)),
  int64: scalar(0, (r) => Number(r.int64()), (w, v) => w.int64(BigInt(v))),
  uint64: scalar(0, (r) => Number(r.uint64()), (w, v) => w.uint64(BigInt(v))),
};
for (const [type, names] of Object.entries(ENUMS)) {
  SCALARS[type] = {
    zero: names[0],
    wireType: WireType.Varint,
    read: (reader) => names[reader.int32()] ?? 'UNRECOGNIZED',
    write: (writer, name: string) => void writer.int32(names.indexOf(name)),
  };
}

const MAP_ENTRY: Record<number, Field> = { 1: ['key', 'string'], 2: ['value', 'string'] };
const fieldsOf = (type: string): Record<number, Field> => MESSAGES[type] ?? MAP_ENTRY;

function writeMessage(writer: BinaryWriter, messageType: string, message: Message): BinaryWriter {
  for (const [number, [name, type, repeated]] of Object.entries(fieldsOf(messageType))) {
    const given = message[name];
    if (given === undefined || given === null) continue;
    const kind = SCALARS[type];
    const items = type === 'map' ? Object.entries(given as Message).map(([key, value]) => ({ key, value })) : given;
    for (const item of repeated || type === 'map' ? (items as unknown[]) : [given]) {
      writer.tag(Number(number), kind?.wireType ?? WireType.LengthDelimited);
      if (kind) kind.write(writer, item);
      else writeMessage(writer.fork(), type, item as Message).join();
    }
  }
  return writer;
}

function readMessage(reader: BinaryReader, messageType: string, end: number): Message {
  const fields = fieldsOf(messageType);
  const message: Message = {};
  for (const [name, type, repeated] of Object.values(fields)) {
    message[name] = repeated ? [] : type === 'map' ? {} : SCALARS[type]?.zero;
  }
  while (reader.pos < end) {
    const [number, wireType] = reader.tag();
    const [name, type, repeated] = fields[number] ?? [];
    if (!name || !type) {
      reader.skip(wireType, number);
      continue;
    }
    const kind = SCALARS[type];
    // This would refuse a packed list of numbers, but no response has one.
    if (wireType !== (kind?.wireType ?? WireType.LengthDelimited)) throw new Error(`${name} has the wrong wire type`);
    const value = kind ? kind.read(reader) : readMessage(reader, type, reader.uint32() + reader.pos);
    if (repeated) (message[name] as unknown[]).push(value);
    else if (type === 'map') (message[name] as Message)[(value as Message).key as string] = (value as Message).value;
    else message[name] = value;
  }
  if (reader.pos !== end) throw new Error(`a field runs past the end of a ${messageType}`);
  return message;
}

export function encode(type: string, message: object): Buffer {
  return toBuffer(writeMessage(new BinaryWriter(), type, message as Message).finish());
}

/** Absent fields get their zero values, except messages, which stay undefined. */
export function decode(type: string, bytes: Buffer): unknown {
  try {
    return readMessage(new BinaryReader(bytes), type, bytes.length);
  } catch (cause) {
    throw new PodwrightError('corrupt-data', `The runtime sent a malformed ${type}: ${messageOf(cause)}`, { cause });
  }
}
