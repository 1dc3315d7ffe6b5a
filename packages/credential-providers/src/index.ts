export { credentialProviders, type CredentialProvidersOptions } from './credential-providers';
