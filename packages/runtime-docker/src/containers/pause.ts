import { hasCode, messageOf, PodwrightError, type Images } from '@podwright/contracts';

export const DEFAULT_PAUSE_IMAGE = 'registry.k8s.io/pause:3.10';

export interface PauseImage {
  name: string;
  /** Runs `create`, and if the image is missing, pulls it and runs `create` again. */
  use<T>(create: () => Promise<T>, signal: AbortSignal): Promise<T>;
}

export function createPauseImage(images: Images, name: string): PauseImage {
  return {
    name,
    async use(create, signal) {
      try {
        return await create();
      } catch (error) {
        if (!hasCode(error, 'not-found')) throw error;
      }
      await images.pull(name, { signal }).catch((cause: unknown) => {
        signal.throwIfAborted();
        throw new PodwrightError(
          'operation-failed',
          `Cannot get the pause image ${name}, which every pod needs: ${messageOf(cause)}. Name one that Docker has or can pull with --pod-infra-container-image.`,
          { cause },
        );
      });
      return create();
    },
  };
}
