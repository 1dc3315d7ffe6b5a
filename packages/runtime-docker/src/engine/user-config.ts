import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { hasCode, PodwrightError } from '@podwright/contracts';

/** What Podwright reads of the `docker` command's `config.json`. */
export interface UserConfig {
  currentContext?: string;
  auths?: Record<string, { auth?: string; username?: string; password?: string; identitytoken?: string } | null>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
}

export const homeOf = (env: NodeJS.ProcessEnv): string => env.HOME || homedir();

export const configFolder = (env: NodeJS.ProcessEnv): string => env.DOCKER_CONFIG || join(homeOf(env), '.docker');

export async function readUserConfig(env: NodeJS.ProcessEnv): Promise<UserConfig> {
  return (await readJson<UserConfig>(join(configFolder(env), 'config.json'))) ?? {};
}

/** Nothing if the file is not there for this user, as when `HOME` is still someone else's. */
export async function readOptional(file: string): Promise<string | undefined> {
  return readFile(file, 'utf8').catch((error: unknown) => {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) return undefined;
    throw error;
  });
}

export async function readJson<T>(file: string): Promise<T | undefined> {
  const text = (await readOptional(file))?.trim();
  try {
    return text ? (Object(JSON.parse(text)) as T) : undefined;
  } catch {
    // The parser's own message quotes the text, which may be a password.
    throw new PodwrightError('invalid-config', `${file} is not valid JSON. Fix it or remove it.`);
  }
}
