export { createClient, type Client, type ClientOptions } from './client';
export { createCodec, type Codec } from './codec';
export { statusOf, type Status } from './errors';
export type { CallTypes, Draft, Schema } from './schema';
export { serve, type Handlers, type Server } from './server';
