import { PodwrightError, type Plugin, type Runtime } from '@podwright/contracts';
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
        async adjustSandbox({ pod, host, signal }) {
          const name = pod.spec.runtimeClassName;
          if (!name) return undefined;
          const found = await host
            .use(KUBE_CLIENT)
            .request<{ handler: string }>('GET', `${RUNTIME_CLASSES}/${encodeURIComponent(name)}`, { signal })
            .catch(tolerate(404));
          if (found) return { runtimeHandler: found.handler };
          throw new PodwrightError('not-found', `RuntimeClass ${JSON.stringify(name)} not found`);
        },
      },
    ],
  };
}
