import {
  messageOf,
  PodwrightError,
  type Image,
  type Images,
  type PullOptions,
  type PullProgress,
  type RegistryCredentials,
} from '@podwright/contracts';
import { parseImageName, type ImageName } from '@podwright/pod-model';
import type { ImageInspectInfo } from 'dockerode';
import type { Engine } from '../engine/engine';
import { ignoring } from '../engine/errors';
import { jsonLines, requestJson } from '../engine/json';
import { listImages, removeImage } from './store';

interface PullMessage {
  id?: string;
  status?: string;
  progressDetail?: { current?: number; total?: number };
  error?: string;
  errorDetail?: { message?: string };
}

/** For a pull that the pod gives no credentials for. */
type FindCredentials = (registry: string | undefined, signal: AbortSignal) => Promise<RegistryCredentials | undefined>;

export function createImages(engine: Engine, pauseImage: string, findCredentials?: FindCredentials): Images {
  async function find(name: string, signal: AbortSignal): Promise<Image | undefined> {
    parse(name);
    const request = { method: 'GET', path: `/images/${name}/json` } as const;
    const found = await requestJson<ImageInspectInfo>(engine, request, signal).catch(ignoring('not-found'));
    return found && { id: found.Id, sizeBytes: found.Size, user: found.Config?.User?.split(':')[0] || undefined };
  }

  return {
    find,
    async pull(name, options) {
      const image = parse(name);
      // A public image should not be held up by a credential helper that is broken, so that is told only on failure.
      let note = '';
      const credentials =
        options.credentials ??
        (await findCredentials?.(image.registry, options.signal).catch((error: unknown) => {
          note = ` (pulled without credentials: ${messageOf(error)})`;
          return undefined;
        }));
      await download(engine, image, { ...options, credentials }).catch((error: unknown) => {
        throw note && error instanceof PodwrightError ? new PodwrightError(error.code, error.message + note) : error;
      });
      const pulled = await find(name, options.signal);
      if (!pulled)
        throw new PodwrightError('operation-failed', `The pull of ${name} ended, but Docker does not have it`);
      return pulled;
    },
    async list(signal) {
      const [images, pause] = await Promise.all([listImages(engine, signal), find(pauseImage, signal)]);
      return images.map((image) => ({ ...image, pinned: image.id === pause?.id }));
    },
    remove: (id, signal) => removeImage(engine, id, signal),
  };
}

/** The name goes into a URL, so this is also what keeps it from being anything but a name. */
function parse(name: string): ImageName {
  const image = parseImageName(name);
  if (image) return image;
  throw new PodwrightError('invalid-image', `${JSON.stringify(name)} is not the name of an image, such as nginx:1.27`);
}

async function download(
  engine: Engine,
  image: ImageName,
  { credentials, onProgress, signal }: PullOptions,
): Promise<void> {
  // With no tag, Docker pulls every tag.
  const query = {
    fromImage: [image.registry, image.repository].filter(Boolean).join('/'),
    tag: image.digest ?? image.tag ?? 'latest',
  };
  const headers = credentials && { 'X-Registry-Auth': encodeCredentials(credentials) };
  const stream = await engine.open({ method: 'POST', path: '/images/create', query, headers }, signal);
  const layers = new Map<string | undefined, PullProgress>();
  for await (const { id, status, progressDetail, error, errorDetail } of jsonLines<PullMessage>(stream)) {
    // The status line went out as 200 before anything could fail.
    const failure = errorDetail?.message ?? error;
    if (failure) throw new PodwrightError('operation-failed', failure);
    // A small layer may be reported first when it is being extracted.
    const totalBytes = layers.get(id)?.totalBytes || (progressDetail?.total ?? 0);
    if (totalBytes <= 0) continue;
    layers.set(id, { totalBytes, doneBytes: status === 'Downloading' ? (progressDetail?.current ?? 0) : totalBytes });
    const sum = (field: keyof PullProgress): number =>
      [...layers.values()].reduce((all, layer) => all + layer[field], 0);
    onProgress?.({ doneBytes: sum('doneBytes'), totalBytes: sum('totalBytes') });
  }
}

function encodeCredentials({ server, username, password, identityToken }: RegistryCredentials): string {
  const json = JSON.stringify({ serveraddress: server, username, password, identitytoken: identityToken });
  // Docker wants the URL alphabet with its padding, which Node's `base64url` drops.
  return Buffer.from(json).toString('base64').replaceAll('+', '-').replaceAll('/', '_');
}
