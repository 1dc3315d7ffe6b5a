export { joinCluster } from './join-cluster';
export type {
  AccessRequest,
  Cluster,
  ClusterOptions,
  ClusterUser,
  NodeInfo,
  NodeTraits,
  Pressure,
  Taint,
} from './options';
