import { Fault } from './fault';
import { MAX_OUTPUT_BYTES, type Reply, type WantsBody } from './request';

/** The most that is read of everything but the body: status lines, headers and chunk sizes. */
const MAX_FRAMING_BYTES = 1024 * 1024;

type State = 'status' | 'headers' | 'body' | 'chunk-size' | 'chunk' | 'chunk-end';

/**
 * Reads one HTTP/1 reply, keeping only what a verdict needs. A problem before the head is complete is thrown as a
 * `Fault`. One after that gives a reply that is `broken`.
 */
export class Http1Parser {
  private state: State = 'status';
  private line = '';
  private framingBytes = 0;
  private status = 0;
  private location?: string;
  private length?: number;
  private chunked = false;
  /** Of the body, or of the chunk. */
  private left = Infinity;
  private body = '';

  constructor(private readonly wantsBody: WantsBody) {}

  /** Takes the next bytes, one in each character. Returns the reply as soon as there is no need to read on. */
  push(bytes: string): Reply | undefined {
    for (let at = 0; at < bytes.length;) {
      if (this.state === 'body' || this.state === 'chunk') {
        const count = Math.min(this.left, bytes.length - at, MAX_OUTPUT_BYTES - this.body.length);
        this.body += bytes.slice(at, at + count);
        this.left -= count;
        at += count;
        if (this.body.length === MAX_OUTPUT_BYTES || (this.left === 0 && this.state === 'body')) return this.reply();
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
      if (this.state === 'status' && !'HTTP/'.startsWith(this.line.slice(0, 5))) return this.fail(NOT_HTTP);
      if (!next) break;
      const line = this.line.trimEnd();
      this.line = '';
      const reply = this.takeLine(line);
      if (reply) return reply;
    }
    return undefined;
  }

  /** The connection has ended: cleanly, unless there is a `fault`. */
  end(fault?: Fault): Reply {
    if (!fault && this.state === 'body' && this.length === undefined) return this.reply();
    return this.fail(fault ?? (this.framingBytes ? 'unexpected EOF' : 'EOF: the connection closed with no answer'));
  }

  private takeLine(line: string): Reply | undefined {
    if (this.state === 'headers') return line ? this.takeHeader(line) : this.endHead();
    if (this.state === 'status') {
      const status = /^HTTP\/\d\.\d +(\d{3})(?: |$)/.exec(line)?.[1];
      if (!status) return this.fail(NOT_HTTP);
      this.status = Number(status);
      this.location = this.length = undefined;
      this.chunked = false;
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
    const { status, location } = this;
    if (status >= 100 && status < 200 && status !== 101) {
      this.state = 'status';
      return undefined;
    }
    const empty = status === 204 || status === 304 || (this.length === 0 && !this.chunked);
    if (!this.wantsBody({ status, location }) || empty) return this.reply();
    this.state = this.chunked ? 'chunk-size' : 'body';
    this.left = this.length ?? Infinity;
    return undefined;
  }

  private fail(problem: Fault | string): Reply {
    const fault = typeof problem === 'string' ? new Fault('protocol', problem) : problem;
    if (this.state === 'status' || this.state === 'headers') throw fault;
    return this.reply(fault);
  }

  private reply(broken?: Fault): Reply {
    return { status: this.status, location: this.location, body: Buffer.from(this.body, 'latin1').toString(), broken };
  }
}

const NOT_HTTP = 'malformed HTTP response: the answer does not begin with a status line';
