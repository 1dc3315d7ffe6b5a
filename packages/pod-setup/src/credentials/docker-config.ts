import type { RegistryCredentials } from '@podwright/contracts';

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const text = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** Reads `config.json`, or the older `.dockercfg`. It gives nothing for anything else: an error would quote the text. */
export function parseDockerConfig(json: string): RegistryCredentials[] | undefined {
  let config: unknown;
  try {
    config = JSON.parse(json);
  } catch {
    return undefined;
  }
  const auths = isRecord(config) ? (config.auths ?? config) : undefined;
  if (!isRecord(auths)) return undefined;
  return Object.entries(auths).flatMap(([server, entry]) => {
    if (!isRecord(entry)) return [];
    const pair = /^([^:]*):(.*)$/s.exec(Buffer.from(text(entry.auth) ?? '', 'base64').toString());
    const [username, password] = pair ? [pair[1], pair[2]] : [text(entry.username), text(entry.password)];
    const identityToken = text(entry.identitytoken);
    return username || password || identityToken ? [{ server, username, password, identityToken }] : [];
  });
}
