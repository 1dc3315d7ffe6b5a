import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { onAbort, PodwrightError, withDeadline, type ProxiedStreams } from '@podwright/contracts';
import { switchProtocols } from '../http';
import type { StreamCall, Upgrade } from './stream-call';

const OPEN_TIMEOUT_MS = 30_000;
/** The handshake's own headers. The caller's credentials are not the runtime's to see. */
const FORWARDED_HEADERS = /^(connection|upgrade|x-stream-protocol-version|sec-websocket-.*)$/;

/** Joins the caller to the runtime's own streaming server. The two agree on a protocol; only bytes pass through here. */
export async function proxyStream(streams: ProxiedStreams, call: StreamCall, exchange: Upgrade): Promise<void> {
  const { upgrade: caller, response, clock, signal } = exchange;
  const { reply, runtime } = await withDeadline(
    { clock, signal, ms: OPEN_TIMEOUT_MS, what: `Opening the runtime's ${call.kind} stream` },
    async (opening) => handshake(await urlOf(streams, call, opening), exchange.request, opening),
  );
  if (!runtime) {
    const accepted = reply.headersDistinct['x-accepted-stream-protocol-versions'];
    if (accepted) response.setHeader('X-Accepted-Stream-Protocol-Versions', accepted);
    return pipeline(reply, response.writeHead(reply.statusCode ?? 502, { 'Content-Type': 'text/plain' }));
  }

  switchProtocols(caller, reply.rawHeaders);
  onAbort(signal, () => runtime.destroy());
  // Closing with the caller's bytes unread would reset the connection, and lose the output that is still on its way.
  runtime.once('close', () => caller.unpipe(runtime).end().resume());
  caller.pipe(runtime).pipe(caller);
}

function urlOf(streams: ProxiedStreams, call: StreamCall, signal: AbortSignal): Promise<URL> {
  switch (call.kind) {
    case 'exec':
      return streams.exec(call.id, call.command, call.request, signal);
    case 'attach':
      return streams.attach(call.id, call.request, signal);
    case 'portForward':
      return streams.portForward(call.sandboxId, call.ports, signal);
  }
}

export function handshake(
  url: URL,
  { method, headersDistinct }: Pick<IncomingMessage, 'method' | 'headersDistinct'>,
  signal: AbortSignal,
): Promise<{ reply: IncomingMessage; runtime?: Socket }> {
  const headers = Object.fromEntries(Object.entries(headersDistinct).filter(([name]) => FORWARDED_HEADERS.test(name)));
  // A runtime that streams over TLS signs its own certificate. The address came over its socket, which is the trust.
  const options = { method, headers, signal, agent: false, rejectUnauthorized: false };
  return new Promise((resolve, reject) => {
    (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, options)
      .on('response', (reply) => resolve({ reply }))
      .on('upgrade', (reply, runtime, head) => {
        if (head.length > 0) runtime.unshift(head);
        resolve({ reply, runtime: runtime.setNoDelay().on('error', () => runtime.destroy()) });
      })
      .on('error', (cause) => {
        const message = `the runtime's streaming server at ${url.host} did not answer: ${cause.message}`;
        reject(new PodwrightError('unavailable', message, { cause }));
      })
      .end();
  });
}
