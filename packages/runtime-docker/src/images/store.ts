import { hasCode, PodwrightError, type StoredImage } from '@podwright/contracts';
import type { ImageInfo } from 'dockerode';
import type { Engine } from '../engine/engine';
import { ignoring } from '../engine/errors';
import { requestJson } from '../engine/json';

export async function listImages(engine: Engine, signal: AbortSignal): Promise<StoredImage[]> {
  const images = await requestJson<ImageInfo[]>(engine, { method: 'GET', path: '/images/json' }, signal);
  return images.map(({ Id, Size, RepoDigests, RepoTags }) => ({
    id: Id,
    sizeBytes: Size,
    names: [...(RepoDigests ?? []), ...(RepoTags ?? [])].filter((name) => !name.startsWith('<none>')),
  }));
}

/** Never by force, so it rejects with `conflict` for an image that anyone's container uses. */
export async function removeImage(engine: Engine, id: string, signal: AbortSignal): Promise<void> {
  // Docker would also take a name or a prefix, and the ID goes into a URL.
  if (!/^sha256:[\da-f]{64}$/.test(id)) throw new PodwrightError('invalid-argument', `${id} is not an image's ID`);
  const remove = (name: string): Promise<unknown> =>
    requestJson(engine, { method: 'DELETE', path: `/images/${name}`, query: { noprune: true } }, signal).catch(
      ignoring('not-found'),
    );
  try {
    await remove(id);
  } catch (error) {
    // An image with several names goes one name at a time, and must not lose any if it cannot go at all.
    if (!hasCode(error, 'conflict')) throw error;
    const query = { all: true, filters: { ancestor: [id] } };
    const users = await requestJson<unknown[]>(engine, { method: 'GET', path: '/containers/json', query }, signal);
    if (users.length > 0 || !/multiple repositories/.test(String(error))) throw error;
    const image = (await listImages(engine, signal)).find((each) => each.id === id);
    for (const name of [...(image?.names ?? []), id]) await remove(name);
  }
}
