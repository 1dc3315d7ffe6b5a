import type { Duplex } from 'node:stream';
import { messageOf, type DirectStreams } from '@podwright/contracts';
import { finish, type Channel } from './channel';

export interface Forwarding {
  sandboxId: string;
  port: number;
  data: Channel;
  error: Channel;
}

/** Carries one connection to a pod's port. It resolves when the pod has no more to say, and never rejects. */
export async function forward(streams: DirectStreams, { sandboxId, port, data, error }: Forwarding): Promise<void> {
  error.discardInput();
  const abandoned = new AbortController();
  let pod: Duplex | undefined;
  data.once('close', () => {
    // After a clean end both ways, the last bytes may still be on their way to the pod.
    if (data.readableEnded && pod?.readableEnded) return;
    abandoned.abort();
    pod?.destroy();
  });

  let failure: string | undefined;
  try {
    if (!data.destroyed) pod = await streams.dial(sandboxId, port, abandoned.signal);
  } catch (cause) {
    failure = `error forwarding port ${port} to the pod: ${messageOf(cause)}`;
  }
  if (pod && !data.destroyed) await join(data, pod);
  else {
    pod?.destroy();
    data.discardInput();
  }
  await finish(data);
  await finish(error, failure);
}

function join(data: Channel, pod: Duplex): Promise<void> {
  // kubectl gives up all its ports at the first error that it is told of, so a reset only ends this one connection.
  pod.on('error', () => pod.destroy());
  pod.once('close', () => data.discardInput());
  data.pipe(pod).pipe(data, { end: false });
  return new Promise((resolve) => pod.once('end', resolve).once('close', resolve));
}
