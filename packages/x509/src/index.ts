export {
  createCertificate,
  createSigningRequest,
  trustedFor,
  type Certificate,
  type CertificateOptions,
  type Subject,
} from './certificate';
