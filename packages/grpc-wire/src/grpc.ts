// Loaded on first use. A bundler keeps the named exports of this module, but not those of a CommonJS one that is
// loaded by `import()` directly.
export { Client, credentials, Metadata, Server, ServerCredentials } from '@grpc/grpc-js';
