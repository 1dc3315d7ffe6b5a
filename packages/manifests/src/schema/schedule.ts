import type { Format } from './shapes';

const CRON_FIELDS = [
  { min: 0, max: 59, names: '' },
  { min: 0, max: 23, names: '' },
  { min: 1, max: 31, names: '' },
  { min: 1, max: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec' },
  { min: 0, max: 6, names: 'sun mon tue wed thu fri sat' },
];

function isCronField(field: string, position: number): boolean {
  const { min, max, names } = CRON_FIELDS[position]!;
  const valueOf = (word: string): number =>
    /^\d+$/.test(word) ? Number(word) : min + (names.split(' ').indexOf(word) + 1 || NaN) - 1;
  return field.split(',').every((part) => {
    const [matched, from, to, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(part) ?? [];
    if (!matched || Number(step) === 0) return false;
    return !from || (min <= valueOf(from) && valueOf(from) <= valueOf(to ?? from) && valueOf(to ?? from) <= max);
  });
}

export const schedule: Format = (value) => {
  if (/^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \d\S*[a-z])$/.test(value)) return undefined;
  const fields = value.trim().toLowerCase().split(/\s+/);
  if (fields.length === CRON_FIELDS.length && fields.every(isCronField)) return undefined;
  return { message: 'is not a schedule', fix: 'Give minute, hour, day, month and weekday, as in "*/5 * * * *".' };
};

export const timeZone: Format = (name) => {
  try {
    return void new Intl.DateTimeFormat('en', { timeZone: name });
  } catch {
    return { message: 'is not a time zone', fix: 'Write it as Europe/Paris.' };
  }
};
