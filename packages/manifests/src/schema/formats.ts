import { isIP } from 'node:net';
import type { Format } from './shapes';

const LABEL = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/;
const NAME_PART = /^[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?$/;

/** The length is checked first, which also bounds the cost of the test. */
function format(maxLength: number, test: (text: string) => boolean, message: string, fix: string): Format {
  return (text) => {
    if (text.length > maxLength) return { message: `is longer than ${maxLength} characters`, fix: 'Shorten it.' };
    return test(text) ? undefined : { message, fix };
  };
}

/** Offers the name in lower case and with dashes, if that would pass. */
function suggesting(check: Format): Format {
  return (text) => {
    const fault = check(text);
    const meant = fault && text.toLowerCase().replace(/[_ ]/g, '-');
    return fault && meant && !check(meant) ? { ...fault, fix: `Did you mean ${meant}?` } : fault;
  };
}

const isSubdomain = (text: string): boolean => text.split('.').every((part) => LABEL.test(part));
const ENDS = 'and begin and end with a letter or digit.';

export const dnsLabel = suggesting(
  format(63, (text) => LABEL.test(text), 'is not a valid name', `Use a-z, 0-9 and -, ${ENDS}`),
);

export const dnsSubdomain = suggesting(
  format(253, isSubdomain, 'is not a valid name', `Use a-z, 0-9, - and ., ${ENDS}`),
);

export const searchDomain = format(
  254,
  (text) =>
    text === '.' ||
    isSubdomain(
      text
        .replace(/\.$/, '')
        .replace(/(^|\.)_/g, '$1')
        .replace(/(?<=.)_(?=[^.])/g, '-'),
    ),
  'is not a domain',
  `Use a-z, 0-9, - and ., ${ENDS}`,
);

export const qualifiedName = format(
  317,
  (text) => {
    const [name = '', prefix, more] = text.split('/').reverse();
    const prefixed = prefix === undefined || !dnsSubdomain(prefix);
    return more === undefined && prefixed && name.length <= 63 && NAME_PART.test(name);
  },
  'is not a valid key',
  `After an optional prefix such as example.com/, use up to 63 letters, digits, -, _ and ., ${ENDS}`,
);

export const annotationKey: Format = (text) => qualifiedName(text.toLowerCase());

export const labelValue = format(
  63,
  (text) => NAME_PART.test(text),
  'is not a valid label value',
  `Use letters, digits, -, _ and ., ${ENDS}`,
);

export const dataKey = format(
  253,
  (text) => /^[-.\w]+$/.test(text) && text !== '.' && !text.startsWith('..'),
  'is not a valid key',
  'Use letters, digits, -, _ and ., and do not begin with two dots.',
);

const serviceName = suggesting(
  format(
    15,
    (text) => LABEL.test(text) && /[a-z]/.test(text) && !text.includes('--'),
    'is not a valid port name',
    `Use a-z, 0-9 and single dashes, with one letter at the least, ${ENDS}`,
  ),
);

export const portName: Format = (text) =>
  /^\d+$/.test(text)
    ? { message: 'is read as a port name, which needs a letter', fix: 'For a port number, remove the quotes.' }
    : serviceName(text);

export const envName = format(
  Infinity,
  (text) => /^[ -<>-~]+$/.test(text),
  'is not a valid variable name',
  'Use printable ASCII with no =, and put the value in value.',
);

export const headerName = format(
  Infinity,
  (text) => /^[-A-Za-z0-9]+$/.test(text),
  'is not a valid header name',
  'Use letters, digits and -.',
);

export const sysctlName = format(
  253,
  (text) => text.split(/[./]/).every((part) => /^[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?$/.test(part)),
  'is not the name of a sysctl',
  'Write it as net.core.somaxconn.',
);

export const ipAddress = format(
  Infinity,
  (text) => isIP(text) !== 0 && !text.includes('%'),
  'is not an IP address',
  'Write it as 10.9.8.7 or 2001:db8::1.',
);

export const noBacksteps: Format = (text) =>
  text.split('/').includes('..') ? { message: 'must not contain ".."', fix: 'Give the path without it.' } : undefined;

export const relativePath: Format = (text) =>
  text.startsWith('/') ? { message: 'must be a relative path', fix: 'Remove the leading slash.' } : noBacksteps(text);

/** A file within a volume whose contents are swapped behind `..data`. */
export const itemPath: Format = (text) =>
  relativePath(text) ??
  (text.startsWith('..') ? { message: 'must not begin with ".."', fix: 'Rename it.' } : undefined);

export const trimmed: Format = (text) =>
  text.trim() === text ? undefined : { message: 'begins or ends with white space', fix: 'Remove it.' };

export const timeZone: Format = (name) => {
  try {
    return void new Intl.DateTimeFormat('en', { timeZone: name });
  } catch {
    return { message: 'is not a time zone', fix: 'Write it as Europe/Paris.' };
  }
};
