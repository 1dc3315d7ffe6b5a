import type { ObjectMeta, ObjectSource, Pod, Problem } from '@podwright/contracts';
import type { Diagnostic, Location } from './diagnostic';

export interface ManifestPod {
  /** Valid, with its defaults, and a UID made from its namespace and name. */
  pod: Pod;
  /** The kind of the object that it came from: `Pod`, `Deployment` and so on. */
  kind: string;
  /** Where a field of the pod was written. One that was not is placed at the nearest field around it. */
  locate(path: Problem['path']): Location;
}

/** An object of a kind that gives no pod and that no pod reads. */
export interface SkippedObject extends Location {
  kind: string;
  name?: string;
}

export interface Manifests {
  /** Those without an error. Start none of them unless `ok`. */
  pods: ManifestPod[];
  /** The ConfigMaps and Secrets. */
  objects: ObjectSource;
  skipped: SkippedObject[];
  /** Errors and warnings, by file and then by line. */
  diagnostics: Diagnostic[];
  /** Whether no diagnostic is an error. */
  ok: boolean;
}

/** A valid object that a control plane would act on: a pod, a workload, a Service, a claim, a ConfigMap or a Secret. */
export interface ManifestResource {
  kind: string;
  /** With a null field left out, and no defaults. */
  object: { metadata: ObjectMeta & { namespace: string }; spec?: object };
  /** The one that `readManifests` gives for it. */
  pod?: Pod;
  /** Where a field of the object was written. */
  locate(path: Problem['path']): Location;
}

export interface Resources extends Manifests {
  /** In the order of the files. */
  resources: ManifestResource[];
}
