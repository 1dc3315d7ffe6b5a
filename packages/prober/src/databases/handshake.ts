import type { ProbeOutcome } from '@podwright/contracts';
import type { Protocol } from '../wire/exchange';
import { ProbeError } from '../wire/probe-error';

/** From a URL. It is kept out of a probe's action, which observers see. */
export interface Login {
  user?: string;
  password?: string;
  database?: string;
  tls?: boolean;
}

/** One database's way to tell whether it is ready. Bytes are strings with one in each character. */
export interface Handshake {
  request?: Buffer;
  /** The length of the first message, once enough of it has come to tell. Throws for what is not this protocol. */
  lengthOf(bytes: string): number | undefined;
  /** Takes one whole message, and returns the verdict if the handshake is over. */
  onMessage(message: string, session: Session): ProbeOutcome | undefined;
}

export interface Session {
  send(bytes: Buffer): void;
  /** The server has passed, whatever follows. The rest of the handshake only lets it close the session cleanly. */
  pass(): void;
}

const MAX_HANDSHAKE_BYTES = 16_384;

export const PASSED: ProbeOutcome = { status: 'success', reason: 'ok', output: '' };

export const notProtocol = (name: string): ProbeError => new ProbeError('protocol', `the answer is not ${name}'s`);

/** The server's own words, on one bounded line. */
export function wordsOf(bytes: string): string {
  return Buffer.from(bytes.slice(0, 500), 'latin1')
    .toString()
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
}

/** Cuts the stream into a handshake's messages, and bounds how much of it is read. */
export function protocolOf(handshake: Handshake, onPass: () => void): Protocol<ProbeOutcome> {
  let [unread, total, passed] = ['', 0, false];

  function end(error: unknown = new ProbeError('protocol', 'EOF: the connection closed with no answer')): ProbeOutcome {
    if (passed) return PASSED;
    throw error;
  }

  function pass(): void {
    if (!passed) onPass();
    passed = true;
  }

  return {
    request: handshake.request,
    push(bytes, peer) {
      unread += bytes;
      total += bytes.length;
      try {
        for (let length; unread && (length = handshake.lengthOf(unread)) && length <= unread.length;) {
          const outcome = handshake.onMessage(unread.slice(0, length), {
            send: (reply) => void peer.write(reply),
            pass,
          });
          if (outcome) return outcome;
          unread = unread.slice(length);
        }
      } catch (error) {
        return end(error);
      }
      if (total <= MAX_HANDSHAKE_BYTES) return undefined;
      return end(new ProbeError('protocol', `the answer exceeds ${MAX_HANDSHAKE_BYTES} bytes`));
    },
    end,
  };
}
