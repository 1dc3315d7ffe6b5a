import { messageOf, onAbort, PodwrightError, withDeadline, type Cancel } from '@podwright/contracts';
import type { Credentials } from '../credentials/credentials';
import type { Scope } from '../scope';
import { ApiError } from './api-error';
import { linesOf } from './lines';
import { createPool } from './pool';

const REQUEST_TIMEOUT_MS = 10_000;
/** The API server sends a bookmark about once a minute, so a watch that says nothing for longer is hung. */
const WATCH_SILENCE_MS = 75_000;
const LONGEST_RETRY_AFTER_MS = 60_000;

type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';

export interface RequestOptions {
  /** That of a PATCH is a strategic merge patch. */
  body?: object;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** The API server in plain JSON. Nothing is retried here: each caller knows what is still worth sending. */
export interface Api {
  /** Rejects with an `ApiError` for an answer that is not a success, and otherwise with `unavailable` or `timeout`. */
  request<T>(method: Method, path: string, options?: RequestOptions): Promise<T>;
  /** Resolves when the server ends the watch. */
  watch(path: string, onEvent: (event: unknown) => void, signal: AbortSignal): Promise<void>;
}

export function createApi(credentials: Credentials, scope: Scope, userAgent: string): Api {
  const { clock } = scope;
  const pool = createPool(scope);

  async function open(
    method: Method,
    path: string,
    signal: AbortSignal,
    body?: object,
  ): Promise<AsyncIterable<string>> {
    const { route, headers } = await credentials.current();
    const type = method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json';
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
    if (reply.status === 401) credentials.doubt('refused');
    const retryAfterMs = Math.min(Number(reply.headers['retry-after']) * 1000 || 0, LONGEST_RETRY_AFTER_MS);
    const why = explanationOf(await textOf(chunks));
    throw new ApiError(
      reply.status,
      `The API server answered ${reply.status} to ${nameOf(method, path)}: ${why}`,
      retryAfterMs,
    );
  }

  /** Draws the lessons of a failure that the caller did not cause, and gives it a code. */
  function diagnose(error: unknown, what: string): PodwrightError {
    if (error instanceof ApiError) return error;
    if (error instanceof PodwrightError) {
      if (error.code === 'timeout') pool.verify();
      return error;
    }
    credentials.doubt('unreachable');
    // The parser's message would quote the answer, which may be a Secret.
    const why = error instanceof SyntaxError ? 'its answer is not JSON' : messageOf(error);
    return new PodwrightError('unavailable', `The API server did not answer ${what}: ${why}`);
  }

  return {
    async request<T>(method: Method, path: string, options: RequestOptions = {}) {
      const { body, signal = scope.signal, timeoutMs = REQUEST_TIMEOUT_MS } = options;
      const what = nameOf(method, path);
      try {
        return await withDeadline({ clock, signal, ms: timeoutMs, what }, async (signal) => {
          return JSON.parse(await textOf(await open(method, path, signal, body))) as T;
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
      const expectWithin = (ms: number): Cancel =>
        clock.after(ms, () =>
          stream.abort(new PodwrightError('timeout', `Nothing came from ${what} for ${ms / 1000} s`)),
        );
      let cancel = expectWithin(REQUEST_TIMEOUT_MS);
      const heard = (): void => {
        cancel();
        cancel = expectWithin(WATCH_SILENCE_MS);
      };
      try {
        const chunks = await open('GET', path, stream.signal);
        heard();
        for await (const line of linesOf(chunks)) {
          heard();
          onEvent(JSON.parse(line));
        }
        stream.signal.throwIfAborted();
      } catch (error) {
        signal.throwIfAborted();
        throw diagnose(stream.signal.reason ?? error, what);
      } finally {
        cancel();
        unlisten();
        stream.abort();
      }
    },
  };
}

function nameOf(verb: string, path: string): string {
  return `${verb} ${path.replace(/\?.*/, '')}`;
}

async function textOf(chunks: AsyncIterable<string>): Promise<string> {
  let text = '';
  for await (const chunk of chunks) text += chunk;
  return text;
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
