export { clientCertificate, type ClientCertificateOptions } from './client-certificate';
export { servingCertificate, type ServingCertificateOptions } from './serving-certificate';
