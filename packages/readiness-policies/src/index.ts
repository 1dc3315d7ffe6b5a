export { readinessPolicies, type ReadinessPoliciesOptions } from './plugin';
export { toAnnotations, type PodPolicy, type ProbeOptions, type RestartBackoff } from './policy';
