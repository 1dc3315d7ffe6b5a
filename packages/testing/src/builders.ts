import type { Container, ObjectMeta, Pod, PodSpec } from '@podwright/contracts';
import { withDefaults } from '@podwright/pod-model';

export function container(name: string, fields: Partial<Container> = {}): Container {
  return { name, image: 'app:1', ...fields };
}

/** For a pod's `initContainers`. */
export function sidecar(name: string, fields: Partial<Container> = {}): Container {
  return container(name, { restartPolicy: 'Always', ...fields });
}

/** A pod with its defaults. Unless told otherwise it is `default/web`, with one container, `app`. */
export function pod(spec: Partial<PodSpec> = {}, metadata: Partial<ObjectMeta> = {}): Pod {
  return withDefaults({ metadata: { name: 'web', ...metadata }, spec: { containers: [container('app')], ...spec } });
}
