export { kubeletServer } from './kubelet-server';
export type {
  AccessRequest,
  AuthenticationOptions,
  AuthorizationOptions,
  KubeletServer,
  KubeletServerOptions,
  TlsOptions,
  User,
} from './options';
export { toDirectStreams } from './streams/spdy/client';
