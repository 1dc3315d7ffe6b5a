export { readinessPolicies, type ReadinessPoliciesOptions } from './plugin';
export { ANNOTATIONS, toAnnotations, type PodPolicy, type ProbeOptions, type RestartBackoff } from './policy';
