// No message here quotes a value: it may be a Secret's.
import type { Field } from './field';
import { dataKey } from './formats';
import { flag, isRecord, text, type Shape } from './shapes';
import { dictionary, object } from './structures';
import { typeFields } from './workloads';

type Data = Record<string, string>;

const base64: Shape<string> = (value, field) => {
  const joined = text(value, field)?.replace(/[\r\n]/g, '');
  if (joined === undefined || (joined.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(joined))) return joined;
  return field.invalid('is not base64', 'Encode it, or give it as plain text: in stringData, for a Secret.');
};

const plainData = dictionary(text, dataKey);
const encodedData = dictionary(base64, dataKey);

function checkSize(plain: Data, encoded: Data, field: Field): void {
  const size = (data: Data, encoding: BufferEncoding): number =>
    Object.values(data).reduce((sum, value) => sum + Buffer.byteLength(value, encoding), 0);
  if (size(plain, 'utf8') + size(encoded, 'base64') <= 1024 * 1024) return;
  field.at('data').invalid('is over the limit of 1 MiB', 'Split it, or mount the data from a volume.');
}

export const configMap = object(
  { ...typeFields, data: plainData, binaryData: encodedData, immutable: flag },
  ({ data = {}, binaryData = {} }, field) => {
    checkSize(data, binaryData, field);
    for (const key of Object.keys(binaryData).filter((each) => Object.hasOwn(data, each))) {
      field.at('binaryData', key).error('duplicate', 'is in data too', 'Remove one of the two.');
    }
  },
);

/** For each type of Secret, the keys that it needs. One of each inner list will do. */
const NEEDED_KEYS = new Map([
  ['kubernetes.io/dockerconfigjson', [['.dockerconfigjson']]],
  ['kubernetes.io/dockercfg', [['.dockercfg']]],
  ['kubernetes.io/basic-auth', [['username', 'password']]],
  ['kubernetes.io/ssh-auth', [['ssh-privatekey']]],
  ['kubernetes.io/tls', [['tls.crt'], ['tls.key']]],
]);

function holdsJsonObject(encoded: string): boolean {
  try {
    return isRecord(JSON.parse(Buffer.from(encoded, 'base64').toString()));
  } catch {
    return false;
  }
}

/** As on the API server, `stringData` is folded into `data`. */
export const secret = object(
  { ...typeFields, type: text, data: encodedData, stringData: plainData, immutable: flag },
  (decoded, field) => {
    const plain = decoded.stringData ?? {};
    const encoded = Object.entries(plain).map(([key, value]) => [key, Buffer.from(value).toString('base64')] as const);
    const data = { ...decoded.data, ...Object.fromEntries(encoded) };
    decoded.data = data;
    decoded.type ||= 'Opaque';
    delete decoded.stringData;

    checkSize({}, data, field);
    for (const keys of NEEDED_KEYS.get(decoded.type) ?? []) {
      const key = keys.find((each) => each in data);
      const at = field.at(key !== undefined && key in plain ? 'stringData' : 'data', key ?? keys[0]!);
      if (key === undefined) at.missing(`A Secret of type ${decoded.type} needs it.`);
      else if (key.startsWith('.docker') && !holdsJsonObject(data[key]!)) at.invalid('is not JSON', 'Make it anew.');
    }
  },
);
