import { PodwrightError, type RunScope } from '@podwright/contracts';
import { unlessGone, type CriClient } from './client';
import { findKubelet } from './kubelet-process';
import { LABEL, ownerOf } from './labels';

interface Claim {
  client: CriClient;
  socket: string;
  scope: RunScope;
  signal: AbortSignal;
  onLeftover: (pod: string, error: unknown) => void;
}

/** Readies a runtime for a run: refuses it if it is a node's, and removes the pods of runs that died. */
export async function claimForRun({ client, socket, scope, signal, onLeftover }: Claim): Promise<void> {
  const [{ items }, kubelet] = await Promise.all([client.call('ListPodSandbox', {}, signal), findKubelet(socket)]);

  const nodePod = items.map(({ state, labels }) => state === 'SANDBOX_READY' && ownerOf(labels)).find(Boolean);
  const evidence = nodePod ? `it runs pod ${nodePod.namespace}/${nodePod.name}` : kubelet && `process ${kubelet}`;
  if (evidence) {
    const danger = `A kubelet or node agent is using the runtime at ${socket} (${evidence}), and a kubelet removes pods that it does not know.`;
    throw new PodwrightError('conflict', `${danger} Use another runtime, or give the pod to that node.`);
  }

  await Promise.all(
    items.map(async ({ id: podSandboxId, labels }) => {
      const run = labels[LABEL.run];
      if (run === undefined || run === scope.id || !(await scope.isAbandoned(run))) return;
      try {
        await client.call('StopPodSandbox', { podSandboxId }, signal).catch(unlessGone);
        await client.call('RemovePodSandbox', { podSandboxId }, signal).catch(unlessGone);
      } catch (error) {
        onLeftover(labels[LABEL.podName] ?? podSandboxId, error);
      }
    }),
  );
}
