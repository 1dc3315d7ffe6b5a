import {
  messageOf,
  sleep,
  type Container,
  type Image,
  type Images,
  type PullProgress,
  type RegistryCredentials,
} from '@podwright/contracts';
import { containerHash, formatDuration, parseImageName } from '@podwright/pod-model';
import { backoffDelay, currentInstance } from '../state/record';
import { callSetup, failAs, sandboxConfig, SyncError, type ActContext } from './context';

const PULL_BACKOFF = { initialMs: 10_000, maxMs: 300_000 };
/** How long a failed pull shows its error before it shows the back-off. */
const ERROR_SHOWN_MS = 1000;
/** While it backs off, the image may arrive by other means, such as a local build. */
const RECHECK_MS = 10_000;

/** Finds the container's image or pulls it, backing off for as long as pulls fail. */
export async function ensureImage(context: ActContext, images: Images, container: Container): Promise<Image> {
  const { deps, signal, event, setWaiting, age } = context;
  const { name, image = '', imagePullPolicy } = container;
  if (!parseImageName(image)) {
    throw new SyncError({ waiting: 'InvalidImageName', event: 'InspectFailed' }, `"${image}" is not an image's name`);
  }

  for (
    let failures = 0, nextPullAge = 0;
    ;
    await sleep(deps.clock, Math.min(RECHECK_MS, nextPullAge - age()), signal)
  ) {
    const present = imagePullPolicy === 'Always' ? undefined : await findLocally(context, images, container);
    if (present) return present;
    if (age() < nextPullAge) continue;
    try {
      return await pull(context, container);
    } catch (error) {
      signal.throwIfAborted();
      nextPullAge = age() + backoffDelay(++failures, PULL_BACKOFF);
      const why = messageOf(error);
      event({ type: 'Warning', reason: 'Failed', container: name, message: `Failed to pull image "${image}": ${why}` });
      setWaiting({ reason: 'ErrImagePull', message: why });
      await sleep(deps.clock, ERROR_SHOWN_MS, signal);
      const message = `Back-off pulling image "${image}"`;
      event({ type: 'Normal', reason: 'BackOff', container: name, message });
      setWaiting({ reason: 'ImagePullBackOff', message: `${message}: ErrImagePull: ${why}` });
    }
  }
}

export const pullCredentials = (context: ActContext, image: string): Promise<RegistryCredentials[]> =>
  callSetup(context, 'finding credentials', (setup, signal) =>
    setup.pullCredentials(context.state().pod, image, signal),
  );

/** The image, if it is on this machine and the pod may use it. */
async function findLocally(context: ActContext, images: Images, container: Container): Promise<Image | undefined> {
  const { name, image = '', imagePullPolicy } = container;
  const found = await images
    .find(image, context.signal)
    .catch(
      failAs({ waiting: 'ImageInspectError', event: 'InspectFailed', prefix: `Failed to inspect image "${image}": ` }),
    );
  if (found && (await mayUse(context, container, found))) {
    const message = `Container image "${image}" already present on machine and can be accessed by the pod`;
    context.event({ type: 'Normal', reason: 'Pulled', container: name, message });
    return found;
  }
  if (imagePullPolicy !== 'Never') return undefined;
  const message = `Container image "${image}" is not present with pull policy of Never`;
  throw new SyncError({ waiting: 'ErrImageNeverPull', event: 'ErrImageNeverPull' }, message);
}

async function mayUse(context: ActContext, container: Container, image: Image): Promise<boolean> {
  const { deps, state, signal } = context;
  // A restart must not depend on the registry, nor on a Secret that has changed since.
  if (currentInstance(state().record, container.name)?.hash === containerHash(container)) return true;
  // If the credentials cannot be read, the pull that follows says why.
  const credentials = (): Promise<RegistryCredentials[]> =>
    pullCredentials(context, container.image ?? '').catch(() => []);
  return deps.imageAccess.allows(image, credentials, signal);
}

async function pull(context: ActContext, { name, image = '' }: Container): Promise<Image> {
  const { deps, state, signal, event, age } = context;
  const began = age();
  const candidates = await pullCredentials(context, image);
  const sandbox = await sandboxConfig(context);
  event({ type: 'Normal', reason: 'Pulling', container: name, message: `Pulling image "${image}"` });
  const onProgress = (progress: PullProgress): void =>
    deps.observe({ type: 'pull', pod: state().pod.metadata, container: name, image, progress });

  const faults = new Set<string>();
  for (const credentials of candidates.length > 0 ? candidates : [undefined]) {
    try {
      const pulled = await deps.imageAccess.pull(image, { credentials, sandbox, onProgress, signal });
      const took = formatDuration(age() - began);
      const size = pulled.sizeBytes === undefined ? '' : ` Image size: ${pulled.sizeBytes} bytes.`;
      const message = `Successfully pulled image "${image}" in ${took} (${took} including waiting).${size}`;
      event({ type: 'Normal', reason: 'Pulled', container: name, message });
      return pulled;
    } catch (error) {
      signal.throwIfAborted();
      faults.add(messageOf(error));
    }
  }
  throw new Error([...faults].join('; '));
}
