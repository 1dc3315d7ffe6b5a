import type { Container } from '@podwright/contracts';

/** The kubelet restarts any container whose hash differs, so this must match it bit for bit. */
export function containerHash({ name, image }: Container): string {
  // Go's JSON escapes these three, and the kubelet hashes Go's dump of the JSON's bytes.
  const json = JSON.stringify({ image: image || undefined, name }).replace(
    /[<>&]/g,
    (c) => `\\u00${c.charCodeAt(0).toString(16)}`,
  );
  const dump = `([]uint8)[${Buffer.from(json).join(' ')}]`;
  let fnv = 0x811c9dc5;
  for (let index = 0; index < dump.length; index++) fnv = Math.imul(fnv ^ dump.charCodeAt(index), 16777619);
  return (fnv >>> 0).toString(16);
}
