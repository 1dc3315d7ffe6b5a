import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { messageOf, onAbort, PodwrightError, withDeadline } from '@podwright/contracts';
import { ApiError } from './api-error';
import type { Credentials } from './credentials/credentials';
import type { Scope } from './scope';
import { linesOf } from './transport/lines';
import { parseJson } from './transport/parse-json';
import { createPool } from './transport/pool';

/** The API server's own limit. A request may queue for 15 s, and then wait 10 s for each admission webhook. */
const REQUEST_TIMEOUT_MS = 60_000;
/** A quiet watch may be healthy, so it counts as hung only this long after the server should have ended it. */
const WATCH_OVERDUE_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 60_000;

const PATCH_TYPES = {
  strategic: 'application/strategic-merge-patch+json',
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
export type PatchKind = 'strategic' | 'merge' | 'json' | 'apply';

export interface RequestOptions {
  body?: object;
  /** What the body of a PATCH is. Defaults to `strategic`. With `apply`, the path needs a `fieldManager`. */
  patch?: PatchKind;
  signal?: AbortSignal;
  /** Defaults to a minute. */
  timeoutMs?: number;
}

/** The API server in plain JSON. Nothing is retried here: each caller knows what is still worth sending. */
export interface Api {
  /** Rejects with an `ApiError` for an answer that is not a success, and otherwise with `unavailable` or `timeout`. */
  request<T>(method: Method, path: string, options?: RequestOptions): Promise<T>;
  /** The path has the query, `watch=true` included. Resolves when the watch ends, as it does after `timeoutSeconds`. */
  watch(path: string, onEvent: (event: unknown) => void, signal: AbortSignal): Promise<void>;
}

export function createApi(credentials: Credentials, scope: Scope, userAgent: string): Api {
  const { clock } = scope;
  const pool = createPool(scope);

  async function open(
    method: Method,
    path: string,
    signal: AbortSignal,
    { body, patch = 'strategic' }: RequestOptions = {},
  ): Promise<Readable> {
    const { route, headers } = await credentials.current();
    const type = method === 'PATCH' ? PATCH_TYPES[patch] : 'application/json';
    const reply = await pool.send(route, {
      method,
      path: route.server.pathname.replace(/\/$/, '') + path,
      headers: {
        ...headers,
        accept: 'application/json',
        'user-agent': userAgent,
        ...(body && { 'content-type': type }),
      },
      body: body && JSON.stringify(body),
      signal,
    });
    const chunks = reply.body.setEncoding('utf8');
    if (reply.status >= 200 && reply.status < 300) return chunks;
    if (reply.status === 401) credentials.invalidate('refused');
    const retryAfterMs = Math.min(Number(reply.headers['retry-after']) * 1000 || 0, LONGEST_RETRY_AFTER_MS);
    const why = explanationOf(await text(chunks));
    throw new ApiError(
      reply.status,
      `The API server answered ${reply.status} to ${nameOf(method, path)}: ${why}`,
      retryAfterMs,
    );
  }

  /** Gives a failure its code, and checks the connections after a timeout. */
  function diagnose(error: unknown, what: string): PodwrightError {
    if (error instanceof ApiError) return error;
    if (error instanceof PodwrightError) {
      if (error.code === 'timeout') pool.verify();
      return error;
    }
    credentials.invalidate('unreachable');
    // The parser's message would quote the answer, which may be a Secret.
    const why = error instanceof SyntaxError ? 'its answer is not JSON' : messageOf(error);
    return new PodwrightError('unavailable', `The API server did not answer ${what}: ${why}`);
  }

  return {
    async request<T>(method: Method, path: string, options: RequestOptions = {}) {
      const { signal = scope.signal, timeoutMs = REQUEST_TIMEOUT_MS } = options;
      const what = nameOf(method, path);
      try {
        return await withDeadline({ clock, signal, ms: timeoutMs, what }, async (signal) => {
          return (await parseJson(await text(await open(method, path, signal, options)), signal)) as T;
        });
      } catch (error) {
        signal.throwIfAborted();
        throw diagnose(error, what);
      }
    },

    async watch(path, onEvent, signal) {
      const what = nameOf('the watch of', path);
      const stream = new AbortController();
      const unlisten = onAbort(signal, () => stream.abort());
      const seconds = Number(new URLSearchParams(path.split('?')[1]).get('timeoutSeconds'));
      let overdue = false;
      const endOverdue = (): void => {
        overdue = true;
        stream.abort();
      };
      const cancel = seconds > 0 ? clock.after(seconds * 1000 + WATCH_OVERDUE_MS, endOverdue) : undefined;
      try {
        const chunks = await withDeadline({ clock, signal, ms: REQUEST_TIMEOUT_MS, what }, () =>
          open('GET', path, stream.signal),
        );
        for await (const line of linesOf(chunks)) onEvent(await parseJson(line, signal));
        signal.throwIfAborted();
      } catch (error) {
        signal.throwIfAborted();
        if (!overdue) throw diagnose(error, what);
      } finally {
        cancel?.();
        unlisten();
        stream.abort();
      }
    },
  };
}

function nameOf(verb: string, path: string): string {
  return `${verb} ${path.replace(/\?.*/, '')}`;
}

/** A Status's message, or the start of whatever a balancer sent in its place. */
function explanationOf(body: string): string {
  try {
    const { message } = JSON.parse(body) as { message?: unknown };
    if (typeof message === 'string') return message;
  } catch {
    // It is not JSON.
  }
  return body.trim().slice(0, 200);
}
