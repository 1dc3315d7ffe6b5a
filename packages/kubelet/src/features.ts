import { nodeAdmission, osAdmission } from './features/admission';
import { clientCertificate, servingCertificate } from './features/certificates';
import { cluster, nodeImages, runtimeClasses } from './features/cluster';
import { configuration } from './features/configuration';
import { credentialProviders } from './features/credential-providers';
import { devices } from './features/devices';
import { eviction, gracefulShutdown, imageGc, preemption, storageLimits } from './features/eviction';
import { garbageCollection, logRotation } from './features/housekeeping';
import { kernelSettings, machineReport, swapGuard } from './features/machine';
import { podSetup } from './features/pod-setup';
import { crashLoopBackOff, readinessPolicies } from './features/policies';
import { checkpoints, rootDirLock, takeoverGuard } from './features/root-dir';
import { runtime } from './features/runtime';
import { metrics, server } from './features/server';
import { staticPods } from './features/static-pods';
import { stats } from './features/stats';
import { pluginRegistration, storage } from './features/storage';

/** What makes a kubelet, in the order that it starts in: the guards before anything that changes the machine. */
export const FEATURES = [
  configuration,
  rootDirLock,
  swapGuard,
  runtime,
  takeoverGuard,
  checkpoints,
  kernelSettings,
  machineReport,
  osAdmission,
  nodeAdmission,
  devices,
  podSetup,
  credentialProviders,
  metrics,
  clientCertificate,
  cluster,
  nodeImages,
  runtimeClasses,
  servingCertificate,
  server,
  staticPods,
  pluginRegistration,
  storage,
  stats,
  imageGc,
  eviction,
  storageLimits,
  preemption,
  gracefulShutdown,
  garbageCollection,
  logRotation,
  crashLoopBackOff,
  readinessPolicies,
] as const;
