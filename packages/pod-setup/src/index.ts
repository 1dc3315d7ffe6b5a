export { createPodSetup } from './create-pod-setup';
export type { CgroupOptions, PodSetupOptions } from './options';
export { podSetup } from './plugin';
export { checkSupport } from './support/check-support';
export type { Support, SupportOptions } from './support/checker';
export { honouredFields, misspeltStepMembers, stepsOf } from './steps/steps-of';
export { withSteps, type OwnedStep, type StepDeps } from './steps/with-steps';
