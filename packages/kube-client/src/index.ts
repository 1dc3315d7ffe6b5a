export { ApiError, hasStatus, tolerate } from './api-error';
export type { Method, PatchKind, RequestOptions } from './api';
export { readKubeconfig, type KubeconfigFile } from './credentials/kubeconfig-file';
export { createKubeClient, KUBE_CLIENT, type KubeClient, type KubeClientOptions } from './kube-client';
export { fieldIs, pathIn } from './paths';
export { createReconciler, type Reconciler, type ReconcilerOptions } from './reconciler';
export { withoutManagedFields, type ApiObject, type Reflector, type ReflectorOptions } from './reflector';
export { createScope, type Scope } from './scope';
export type { Wire } from './wire';
