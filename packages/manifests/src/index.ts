export { formatDiagnostic, type Diagnostic, type DiagnosticCode, type Location } from './diagnostic';
export type { ManifestPod, ManifestResource, Manifests, Resources, SkippedObject } from './manifests';
export { readManifests, readResources, type ReadOptions } from './read-manifests';
export { staticPods, type StaticPodsOptions } from './static-pods/plugin';
export { podValidation, type PodValidationOptions } from './pod-validation';
export { formatFinding, validateObject, validatePod, type Finding } from './validate';
export { watchPaths } from './watch-paths';
