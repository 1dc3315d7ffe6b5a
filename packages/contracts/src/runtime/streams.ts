import type { Duplex, Readable, Writable } from 'node:stream';

export interface LogEntry {
  /** RFC 3339, with as many decimals as the runtime has. */
  timestamp: string;
  stream: 'stdout' | 'stderr';
  /** The bytes as written, with their line feed. Without one, the line goes on in the stream's next entry. */
  data: Buffer;
}

export interface LogOptions {
  /** Go on until the instance has exited and its last line has been read. */
  follow?: boolean;
  /** Begin this many whole lines from the end. */
  tail?: number;
  /** Leave out what was written before this time, in milliseconds since the epoch. */
  since?: number;
  signal: AbortSignal;
}

export interface StreamRequest {
  stdin: boolean;
  stdout: boolean;
  stderr: boolean;
  tty: boolean;
}

/** For a runtime with a streaming server of its own. The agent passes the caller's upgrade on to the URL. */
export interface ProxiedStreams {
  kind: 'proxied';
  exec(id: string, command: string[], request: StreamRequest, signal: AbortSignal): Promise<URL>;
  attach(id: string, request: StreamRequest, signal: AbortSignal): Promise<URL>;
  portForward(sandboxId: string, ports: number[], signal: AbortSignal): Promise<URL>;
}

/** The caller's end of a session. The runtime writes to the outputs, heeding back-pressure, and does not end them. */
export interface Terminal {
  stdin?: Readable;
  stdout?: Writable;
  stderr?: Writable;
  tty: boolean;
  resizes?: AsyncIterable<{ columns: number; rows: number }>;
}

/** For a runtime that has only bytes to offer. The agent speaks the caller's protocol. */
export interface DirectStreams {
  kind: 'direct';
  /** Resolves to the exit code, once all output has been written. */
  exec(id: string, command: string[], terminal: Terminal, signal: AbortSignal): Promise<number>;
  /** Resolves when the instance's output ends. */
  attach(id: string, terminal: Terminal, signal: AbortSignal): Promise<void>;
  /** Connects to a TCP port on the pod's own loopback. */
  dial(sandboxId: string, port: number, signal: AbortSignal): Promise<Duplex>;
}
