import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { messageOf, PodwrightError } from '@podwright/contracts';
import type { Field, Schema } from './schema';

// Protocol Buffers by table. Generated code for the same messages is many times the size, and is all loaded at start.

type Message = Record<string, unknown>;

export interface Codec {
  encode(type: string, message: object): Buffer;
  /** Absent fields get their zero values, except messages and optional fields, which stay undefined. */
  decode(type: string, bytes: Buffer): unknown;
}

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

const MAP_ENTRY: Record<number, Field> = { 1: ['key', 'string'], 2: ['value', 'string'] };

function enumScalar(numbers: Record<string, number>): Scalar {
  const names = new Map(Object.entries(numbers).map(([name, number]) => [number, name]));
  return {
    zero: names.get(0),
    wireType: WireType.Varint,
    read: (reader) => names.get(reader.int32()) ?? 'UNRECOGNIZED',
    write: (writer, name: string) => void writer.int32(numbers[name]!),
  };
}

export function createCodec({ enums, messages }: Schema): Codec {
  const scalars = { ...SCALARS };
  for (const [type, numbers] of Object.entries(enums)) scalars[type] = enumScalar(numbers);
  const fieldsOf = (type: string): Record<number, Field> => messages[type] ?? MAP_ENTRY;

  function writeMessage(writer: BinaryWriter, messageType: string, message: Message): BinaryWriter {
    for (const [number, [name, type, label]] of Object.entries(fieldsOf(messageType))) {
      const given = message[name];
      if (given === undefined || given === null) continue;
      const kind = scalars[type];
      const items = type === 'map' ? Object.entries(given as Message).map(([key, value]) => ({ key, value })) : given;
      for (const item of label === 'repeated' || type === 'map' ? (items as unknown[]) : [given]) {
        writer.tag(Number(number), kind?.wireType ?? WireType.LengthDelimited);
        if (kind) kind.write(writer, item);
        else writeMessage(writer.fork(), type, item as Message).join();
      }
    }
    return writer;
  }

  function readField(reader: BinaryReader, message: Message, [name, type, label]: Field, wireType: WireType): void {
    const kind = scalars[type];
    const expected = kind?.wireType ?? WireType.LengthDelimited;
    const isPacked = label === 'repeated' && expected === WireType.Varint && wireType === WireType.LengthDelimited;
    if (isPacked) {
      const packed = new BinaryReader(reader.bytes());
      while (packed.pos < packed.len) (message[name] as unknown[]).push(kind!.read(packed));
      return;
    }
    if (wireType !== expected) throw new Error(`${name} has the wrong wire type`);
    const value = kind ? kind.read(reader) : readMessage(reader, type, reader.uint32() + reader.pos);
    if (label === 'repeated') (message[name] as unknown[]).push(value);
    else if (type === 'map') (message[name] as Message)[(value as Message).key as string] = (value as Message).value;
    else message[name] = value;
  }

  function readMessage(reader: BinaryReader, messageType: string, end: number): Message {
    const fields = fieldsOf(messageType);
    const message: Message = {};
    for (const [name, type, label] of Object.values(fields)) {
      if (label === 'repeated') message[name] = [];
      else if (label !== 'optional') message[name] = type === 'map' ? {} : scalars[type]?.zero;
    }
    while (reader.pos < end) {
      const [number, wireType] = reader.tag();
      const field = fields[number];
      if (field) readField(reader, message, field, wireType);
      else reader.skip(wireType, number);
    }
    if (reader.pos !== end) throw new Error(`a field runs past the end of a ${messageType}`);
    return message;
  }

  return {
    encode: (type, message) => toBuffer(writeMessage(new BinaryWriter(), type, message as Message).finish()),
    decode(type, bytes) {
      try {
        return readMessage(new BinaryReader(bytes), type, bytes.length);
      } catch (cause) {
        throw new PodwrightError('corrupt-data', `Received a malformed ${type}: ${messageOf(cause)}`, { cause });
      }
    },
  };
}
