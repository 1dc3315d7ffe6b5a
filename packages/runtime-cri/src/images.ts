import { PodwrightError, type Image, type Images } from '@podwright/contracts';
import type { CriClient } from './client';

export function createImages(client: CriClient): Images {
  async function find(name: string, signal: AbortSignal): Promise<Image | undefined> {
    const { image } = await client.call('ImageStatus', { image: { image: name } }, signal);
    if (!image) return undefined;
    return { id: image.id, sizeBytes: image.size, user: image.uid?.value.toString() ?? (image.username || undefined) };
  }

  return {
    find,
    async pull(name, { credentials, signal }) {
      // Without the server: containerd drops credentials whose server is not written as a URL of the very same host.
      const { username, password, identityToken } = credentials ?? {};
      const auth = credentials && { username, password, identityToken };
      const { imageRef } = await client.call('PullImage', { image: { image: name }, auth }, signal);
      const image = await find(imageRef, signal);
      if (!image) throw new PodwrightError('operation-failed', `Image ${name} was removed as soon as it was pulled`);
      return image;
    },
  };
}
