import { PodwrightError, type Image, type Images } from '@podwright/contracts';
import { unlessGone } from './client';
import type { Deps } from './deps';
import { askSettings } from './describe';
import type * as cri from './generated/cri';
import { toSandboxConfig } from './requests';

function toImage({ id, size, uid, username }: cri.Image): Image {
  return { id, sizeBytes: size, user: uid?.value.toString() ?? (username || undefined) };
}

export function createImages({ client, scope }: Deps): Images {
  async function find(name: string, signal: AbortSignal): Promise<Image | undefined> {
    const { image } = await client.call('ImageStatus', { image: { image: name } }, signal);
    return image && toImage(image);
  }

  /** containerd 1.x does not always mark its pause image as pinned. */
  async function findPauseImage(signal: AbortSignal): Promise<Image | undefined> {
    const { sandboxImage } = await askSettings(client, signal);
    return typeof sandboxImage === 'string' && sandboxImage ? find(sandboxImage, signal) : undefined;
  }

  return {
    find,
    async pull(name, { credentials, sandbox, signal }) {
      // Without the server: containerd drops credentials whose server is not written as a URL of the very same host.
      const { username, password, identityToken } = credentials ?? {};
      const auth = credentials && { username, password, identityToken };
      const sandboxConfig = sandbox && toSandboxConfig(sandbox, scope);
      const { imageRef } = await client.call('PullImage', { image: { image: name }, auth, sandboxConfig }, signal);
      const image = await find(imageRef, signal);
      if (!image) throw new PodwrightError('operation-failed', `Image ${name} was removed as soon as it was pulled`);
      return image;
    },
    async list(signal) {
      const [{ images }, pause] = await Promise.all([client.call('ListImages', {}, signal), findPauseImage(signal)]);
      return images.map((image) => ({
        ...toImage(image),
        names: [...image.repoDigests, ...image.repoTags],
        pinned: image.pinned || image.id === pause?.id,
      }));
    },
    async remove(id, signal) {
      await client.call('RemoveImage', { image: { image: id } }, signal).catch(unlessGone);
    },
  };
}
