import { messageOf, sleep, type Container, type Image, type Images, type PullProgress } from '@podwright/contracts';
import { formatDuration, parseImageName } from '@podwright/pod-model';
import { backoffDelay } from '../record/backoff';
import { callSetup, failAs, Setback, type ActContext } from './context';

const PULL_BACKOFF = { initialMs: 10_000, maxMs: 300_000 };
/** How long a failed pull shows its error before it shows the back-off. */
const ERROR_SHOWN_MS = 1000;
/** While it backs off, the image may arrive by other means, such as a local build. */
const LOOK_AGAIN_MS = 10_000;

/** Finds the container's image or pulls it, backing off for as long as pulls fail. */
export async function ensureImage(context: ActContext, images: Images, container: Container): Promise<Image> {
  const { around, signal, event, hold, age } = context;
  const { name, image = '', imagePullPolicy } = container;
  if (!parseImageName(image)) {
    throw new Setback({ waiting: 'InvalidImageName', event: 'InspectFailed' }, `"${image}" is not an image's name`);
  }

  for (
    let failures = 0, nextPullAge = 0;
    ;
    await sleep(around.clock, Math.min(LOOK_AGAIN_MS, nextPullAge - age()), signal)
  ) {
    const present = imagePullPolicy === 'Always' ? undefined : await findLocally(context, images, container);
    if (present) return present;
    if (age() < nextPullAge) continue;
    try {
      return await pull(context, images, container);
    } catch (error) {
      signal.throwIfAborted();
      nextPullAge = age() + backoffDelay(++failures, PULL_BACKOFF);
      const why = messageOf(error);
      event({ type: 'Warning', reason: 'Failed', container: name, message: `Failed to pull image "${image}": ${why}` });
      hold({ reason: 'ErrImagePull', message: why });
      await sleep(around.clock, ERROR_SHOWN_MS, signal);
      const message = `Back-off pulling image "${image}"`;
      event({ type: 'Normal', reason: 'BackOff', container: name, message });
      hold({ reason: 'ImagePullBackOff', message: `${message}: ErrImagePull: ${why}` });
    }
  }
}

async function findLocally(context: ActContext, images: Images, container: Container): Promise<Image | undefined> {
  const { name, image = '', imagePullPolicy } = container;
  const found = await images
    .find(image, context.signal)
    .catch(
      failAs({ waiting: 'ImageInspectError', event: 'InspectFailed', prefix: `Failed to inspect image "${image}": ` }),
    );
  if (found) {
    const message = `Container image "${image}" already present on machine and can be accessed by the pod`;
    context.event({ type: 'Normal', reason: 'Pulled', container: name, message });
  } else if (imagePullPolicy === 'Never') {
    const message = `Container image "${image}" is not present with pull policy of Never`;
    throw new Setback({ waiting: 'ErrImageNeverPull', event: 'ErrImageNeverPull' }, message);
  }
  return found;
}

async function pull(context: ActContext, images: Images, { name, image = '' }: Container): Promise<Image> {
  const { around, state, signal, event, age } = context;
  const began = age();
  const candidates = await callSetup(context, 'finding credentials', (setup, inner) =>
    setup.pullCredentials(state.pod, image, inner),
  );
  event({ type: 'Normal', reason: 'Pulling', container: name, message: `Pulling image "${image}"` });
  const onProgress = (progress: PullProgress): void =>
    around.observe({ type: 'pull', pod: state.pod.metadata, container: name, image, progress });

  const faults = new Set<string>();
  for (const credentials of candidates.length > 0 ? candidates : [undefined]) {
    try {
      const pulled = await images.pull(image, { credentials, onProgress, signal });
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
