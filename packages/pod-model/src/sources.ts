/** The kubelet's name for the source of pods that an API server has bound to the node. */
export const API_SOURCE = 'api';
/** The kubelet's name for the source of static pods. */
export const FILE_SOURCE = 'file';
/** Names a pod's source on its sandbox and its mirror pod. Anyone can write it, so never decide by it. */
export const SOURCE_ANNOTATION = 'kubernetes.io/config.source';
