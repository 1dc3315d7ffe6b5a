import type { Protocol } from './exchange';
import { ProbeError } from './probe-error';
import type { Header, ReadOptions, Reply } from './request';

/** The most that is read of everything but the body: status lines, headers and chunk sizes. */
const MAX_FRAMING_BYTES = 1024 * 1024;
const MAX_HEADER_LINES = 2048;

type State = 'status' | 'headers' | 'body' | 'chunk-size' | 'chunk' | 'chunk-end';

/**
 * Reads one HTTP/1 reply, keeping only what a verdict needs. A problem before the head is complete is thrown as a
 * `ProbeError`. One after that gives a reply that is `broken`.
 */
export class Http1Parser implements Protocol<Reply> {
  private state: State = 'status';
  private line = '';
  private framingBytes = 0;
  private headerLines = 0;
  private status = 0;
  private headers?: Header[];
  private location?: string;
  private length?: number;
  private chunked = false;
  /** Of the body, or of the chunk. */
  private left = Infinity;
  private body = '';
  private maxBodyBytes = 0;

  constructor(
    private readonly options: ReadOptions,
    readonly request?: Buffer,
  ) {}

  /** Takes the next bytes, one in each character. Returns the reply as soon as there is no need to read on. */
  push(bytes: string): Reply | undefined {
    for (let at = 0; at < bytes.length;) {
      if (this.state === 'body' || this.state === 'chunk') {
        const count = Math.min(this.left, bytes.length - at, this.maxBodyBytes - this.body.length);
        this.body += bytes.slice(at, at + count);
        this.left -= count;
        at += count;
        if (this.left === 0 && this.state === 'body') return this.reply();
        if (this.body.length === this.maxBodyBytes) return { ...this.reply(), truncated: this.maxBodyBytes };
        if (this.left === 0) this.state = 'chunk-end';
        continue;
      }
      const next = bytes.indexOf('\n', at) + 1;
      const piece = bytes.slice(at, next || undefined);
      at += piece.length;
      this.line += piece;
      this.framingBytes += piece.length;
      if (this.framingBytes > MAX_FRAMING_BYTES) return this.fail(`the headers exceed ${MAX_FRAMING_BYTES} bytes`);
      // A peer that speaks something else may never send a line feed.
      const isStart = this.state === 'status' && this.line.length - piece.length < 5;
      if (isStart && !'HTTP/'.startsWith(this.line.slice(0, 5))) return this.fail(NOT_HTTP);
      if (!next) break;
      const line = this.line.trimEnd();
      this.line = '';
      const reply = this.takeLine(line);
      if (reply) return reply;
    }
    return undefined;
  }

  /** The connection has ended: cleanly, unless there is a `error`. */
  end(error?: ProbeError): Reply {
    if (!error && this.state === 'body' && this.length === undefined) return this.reply();
    return this.fail(error ?? (this.framingBytes ? 'unexpected EOF' : 'EOF: the connection closed with no answer'));
  }

  private takeLine(line: string): Reply | undefined {
    if (this.state === 'headers') {
      if (++this.headerLines > MAX_HEADER_LINES) return this.fail(`the headers exceed ${MAX_HEADER_LINES} lines`);
      return line ? this.takeHeader(line) : this.endHead();
    }
    if (this.state === 'status') {
      const status = /^HTTP\/\d\.\d +(\d{3})(?: |$)/.exec(line)?.[1];
      if (!status) return this.fail(NOT_HTTP);
      this.status = Number(status);
      this.location = this.length = undefined;
      this.chunked = false;
      this.headers = this.options.keepsHeaders ? [] : undefined;
      this.state = 'headers';
    } else if (this.state === 'chunk-size') {
      const size = /^([\da-f]{1,16})[ \t]*(?:;|$)/i.exec(line)?.[1];
      if (!size) return this.fail('malformed chunk size');
      this.left = parseInt(size, 16);
      if (this.left === 0) return this.reply();
      this.state = 'chunk';
    } else {
      if (line) return this.fail('malformed chunked encoding');
      this.state = 'chunk-size';
    }
    return undefined;
  }

  private takeHeader(line: string): Reply | undefined {
    const continuesTheLast = line[0] === ' ' || line[0] === '\t';
    if (continuesTheLast) return undefined;
    const colon = line.indexOf(':');
    if (colon < 1) return this.fail('malformed header line');
    const name = line.slice(0, colon).toLowerCase();
    const value = line.slice(colon + 1).trim();
    this.headers?.push([name, decode(value)]);
    if (name === 'location') {
      this.location ??= value;
    } else if (name === 'transfer-encoding') {
      if (value.toLowerCase() !== 'chunked') return this.fail('unsupported transfer encoding');
      this.chunked = true;
    } else if (name === 'content-length') {
      this.length ??= Number(value);
      if (!/^\d+$/.test(value) || this.length !== Number(value)) return this.fail('bad Content-Length');
    }
    return undefined;
  }

  private endHead(): Reply | undefined {
    const { status, location, headers } = this;
    if (status >= 100 && status < 200 && status !== 101) {
      this.state = 'status';
      return undefined;
    }
    const empty = status === 101 || status === 204 || status === 304 || (this.length === 0 && !this.chunked);
    this.maxBodyBytes = this.options.bodyBytes({ status, location, headers }, () => decode(this.body));
    if (this.maxBodyBytes === 0 || empty) return this.reply();
    this.state = this.chunked ? 'chunk-size' : 'body';
    this.left = this.length ?? Infinity;
    return undefined;
  }

  private fail(problem: ProbeError | string): Reply {
    const error = typeof problem === 'string' ? new ProbeError('protocol', problem) : problem;
    if (this.state === 'status' || this.state === 'headers') throw error;
    return this.reply(error);
  }

  private reply(broken?: ProbeError): Reply {
    return { status: this.status, location: this.location, headers: this.headers, body: decode(this.body), broken };
  }
}

const decode = (bytes: string): string => (/[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes);

const NOT_HTTP = 'malformed HTTP response: the answer does not begin with a status line';
