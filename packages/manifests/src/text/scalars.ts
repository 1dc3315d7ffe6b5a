// kubectl's YAML is most of 1.1: it has `yes` and `0644`, but no base 60 (`12:30`) and no dates. No schema of the
// `yaml` package is quite that, so it hands over every scalar as text, and the meaning is given here.

const NULL = /^(?:|~|null|Null|NULL)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const PREFIXED = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;

/** What a scalar with no quotes and no tag means. */
export function resolvePlain(text: string): string | number | boolean | null {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (!/^[-+.\d]/.test(text)) return text;
  if (NOT_FINITE.test(text)) return NaN;
  const digits = text.replaceAll('_', '');
  const [, sign, prefixed] = PREFIXED.exec(digits) ?? [];
  if (prefixed) return Number(prefixed.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1 : 1);
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

/** What a scalar with a tag, such as `!!str 80`, means. An unknown tag leaves it as text. */
export function resolveTagged(tag: string, text: string): string | number | boolean | null {
  if (/^tag:yaml\.org,2002:(?:int|float|bool|null)$/.test(tag)) return resolvePlain(text);
  return tag === 'tag:yaml.org,2002:binary' ? Buffer.from(text, 'base64').toString() : text;
}
