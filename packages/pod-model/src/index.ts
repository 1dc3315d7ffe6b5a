export { sortPodIps } from './addresses';
export { closestName } from './closest-name';
export {
  containersOf,
  containerStatusesOf,
  describePod,
  formatPath,
  hasEnded,
  instanceIdOf,
  isConditionTrue,
  type PodContainer,
  type Role,
} from './containers';
export { DEFAULT_GRACE_SECONDS, stableUid, withDefaults } from './defaults';
export { clusterDnsFor, dnsConfigOf, formatResolvConf, mergeDns, usesClusterDns, type Dns } from './dns';
export { formatDuration, formatTimestamp, parseDuration } from './duration';
export { expandVariables } from './expand';
export { containerHash } from './hash';
export { parseImageName, type ImageName } from './image';
export { goNameOf } from './platform';
export { matchesNodeSelector } from './node-selector';
export { describeAction, PROBE_KINDS, probeSettings, resolvePort } from './probes';
export { parseQuantity } from './quantity';
export { credentialsFor, locateImage } from './registry-match';
export { amountOf, isExtendedResource, podAmountOf, qosClassOf } from './resources';
export { shouldRestart } from './restart';
export { API_SOURCE, FILE_SOURCE, SOURCE_ANNOTATION } from './sources';
export { DEFAULT_HARD_THRESHOLDS, parseThreshold } from './thresholds';
