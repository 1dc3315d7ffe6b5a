export { kubeletServer } from './kubelet-server';
export { readContainerLog, type LogRequest } from './logs/read-container-log';
export type {
  AccessRequest,
  AuthenticationOptions,
  AuthorizationOptions,
  KubeletServer,
  KubeletServerOptions,
  TlsOptions,
  User,
} from './options';
