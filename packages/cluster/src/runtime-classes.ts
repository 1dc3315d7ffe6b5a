import { PodwrightError, type Plugin, type Runtime, type StepContext } from '@podwright/contracts';
import { KUBE_CLIENT, tolerate } from '@podwright/kube-client';

const RUNTIME_CLASSES = '/apis/node.k8s.io/v1/runtimeclasses';

/** Gives a pod's sandbox the handler that its RuntimeClass names. On a runtime with no handlers the field stays refused. */
export function runtimeClasses(): Plugin {
  let runtime: Runtime | undefined;
  return {
    name: 'runtime-classes',
    needs: [KUBE_CLIENT],
    start(host) {
      runtime = host.runtime;
    },
    steps: [
      {
        // Before the start, as for the takeover guard, the runtime is not known. A sandbox that runs has its handler.
        honours: () => (!runtime || runtime.capabilities.runtimeHandlers ? [['spec', 'runtimeClassName']] : []),
        async adjustSandbox(context) {
          const { pod, host } = context;
          if (!pod.spec.runtimeClassName) return undefined;
          // Kept, so that the pod restarts in the same handler while the API server is away, or its class is gone.
          let runtimeHandler = host.state.get(pod.metadata.uid) as string | undefined;
          if (runtimeHandler === undefined) {
            runtimeHandler = await handlerOf(pod.spec.runtimeClassName, context);
            await host.state.set(pod.metadata.uid, runtimeHandler);
          }
          return { runtimeHandler };
        },
      },
    ],
  };
}

async function handlerOf(name: string, { host, signal }: StepContext): Promise<string> {
  const path = `${RUNTIME_CLASSES}/${encodeURIComponent(name)}`;
  const found = await host.use(KUBE_CLIENT).request<{ handler: string }>('GET', path, { signal }).catch(tolerate(404));
  if (found) return found.handler;
  throw new PodwrightError('not-found', `RuntimeClass ${JSON.stringify(name)} not found`);
}
