import type { Service } from '@podwright/contracts';
import type { KubeClient, Reflector } from '@podwright/kube-client';

/** Gives the Services of a namespace, and `default/kubernetes`. The watch begins with the first call. */
export function createServiceIndex(client: KubeClient): (namespace: string, signal: AbortSignal) => Promise<Service[]> {
  const byNamespace = new Map<string, Map<string, Service>>();
  let reflector: Reflector | undefined;

  // A cluster may have many thousands, so only what makes variables is kept.
  function put({ metadata: { name, namespace = '' }, spec: { clusterIP, ports } }: Service): void {
    const services = byNamespace.get(namespace) ?? new Map<string, Service>();
    byNamespace.set(namespace, services.set(name, { metadata: { name, namespace }, spec: { clusterIP, ports } }));
  }

  return async (namespace, signal) => {
    reflector ??= client.reflect<Service>({
      path: '/api/v1/services',
      replace(services) {
        byNamespace.clear();
        services.forEach(put);
      },
      put,
      remove({ metadata: { name, namespace = '' } }) {
        byNamespace.get(namespace)?.delete(name);
        if (byNamespace.get(namespace)?.size === 0) byNamespace.delete(namespace);
      },
    });
    await reflector.listed(signal);
    const kubernetes = namespace === 'default' ? undefined : byNamespace.get('default')?.get('kubernetes');
    return [...(kubernetes ? [kubernetes] : []), ...(byNamespace.get(namespace)?.values() ?? [])];
  };
}
