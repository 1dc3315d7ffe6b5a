export { formatDiagnostic, type Diagnostic, type DiagnosticCode, type Location } from './diagnostic';
export type { ManifestPod, Manifests, SkippedObject } from './manifests';
export { readManifests, type ReadOptions } from './read-manifests';
export { staticPods, type StaticPodsOptions } from './static-pods/plugin';
