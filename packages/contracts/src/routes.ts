import type { IncomingMessage, ServerResponse } from 'node:http';
import type { PluginHost } from './host';
import type { MaybeAsync } from './steps';

export interface User {
  name: string;
  uid?: string;
  groups: string[];
  extra?: Record<string, string[]>;
}

export interface AccessRequest {
  user: User;
  verb: string;
  /** Of this node, such as `proxy` or `metrics`. */
  subresource: string;
}

export interface RouteContext {
  /** The body is not read yet: use `node:stream/consumers`. */
  request: IncomingMessage;
  /** For a route that streams. One that writes here returns nothing, once it has finished. */
  response: ServerResponse;
  /** The decoded segments that `:name` matched, and under `*` the rest of the path. */
  params: Record<string, string>;
  query: URLSearchParams;
  /** Authenticated, and authorized for this request. */
  user: User;
  host: PluginHost;
  /** Aborts when the caller leaves. */
  signal: AbortSignal;
}

export interface Reply {
  /** Defaults to 200. */
  status?: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** In place of `body`. */
  json?: unknown;
}

/** A string is sent as plain text. With no reply and nothing written, the answer is 204. */
export type Route = (context: RouteContext) => MaybeAsync<Reply | string | undefined | void>;

/** By `METHOD /path`, as in `POST /widgets/:name/break` or `GET /logs/*`. A path alone takes every method. */
export type Routes = Record<string, Route>;
