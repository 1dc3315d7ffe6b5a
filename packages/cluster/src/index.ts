export type { AccessRequest, NodeTraits, Taint, User as ClusterUser } from '@podwright/contracts';
export { joinCluster } from './join-cluster';
export { KUBELET_VERSION } from './node/initial-node';
export { nodeImages, type NodeImagesOptions } from './node-images';
export type { Cluster, ClusterOptions, NodeInfo, Pressure } from './options';
export { runtimeClasses } from './runtime-classes';
