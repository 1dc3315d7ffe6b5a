import type { ProbeOutcome } from '@podwright/contracts';
import { notProtocol, PASSED, wordsOf, type Handshake, type Login } from './handshake';

const PROTOCOL_3_0 = 0x30000;
const CANNOT_CONNECT_NOW = '57P03';
const MAX_AUTHENTICATION_CODE = 12;
const TERMINATE = 'X\0\0\0\x04';

const int32At = (bytes: string, at: number): number => Buffer.from(bytes.slice(at, at + 4), 'latin1').readUInt32BE();
const refused = (words: string): ProbeOutcome => ({ status: 'failure', reason: 'not-serving', output: wordsOf(words) });

/**
 * Judges as `pg_isready` does: a server that asks for a password, or refuses this user or database, is accepting
 * sessions. So no password is ever sent.
 */
export function postgres({ user, database }: Login): Handshake {
  const name = user || 'postgres';
  const parameters = ['user', name, 'database', database || name, 'application_name', 'podwright-probe'];
  const request = Buffer.concat([Buffer.alloc(8), Buffer.from(`${parameters.join('\0')}\0\0`)]);
  request.writeUInt32BE(request.length);
  request.writeUInt32BE(PROTOCOL_3_0, 4);
  let authenticated = false;

  return {
    request,
    lengthOf(bytes) {
      if (!authenticated && !'REN'.includes(bytes[0]!)) throw notProtocol('PostgreSQL');
      if (bytes.length < 5) return undefined;
      // A postmaster that cannot fork answers in the format of protocol 2: a text with no length.
      if (bytes[0] === 'E' && bytes[1] !== '\0') return bytes.indexOf('\0') + 1;
      const length = int32At(bytes, 1);
      if (length < 4 || length > 0xffff) throw notProtocol('PostgreSQL');
      return 1 + length;
    },
    onMessage(message, session) {
      if (message[0] === 'E') {
        if (message[1] !== '\0') return refused(message.slice(1));
        const fields = message.slice(5).split('\0');
        const field = (type: string): string => fields.find((each) => each[0] === type)?.slice(1) ?? '';
        if (authenticated) return PASSED;
        if (field('C').length !== 5) throw notProtocol('PostgreSQL');
        return field('C') === CANNOT_CONNECT_NOW ? refused(`${field('M')} ${field('D') && `(${field('D')})`}`) : PASSED;
      }
      if (message[0] === 'R') {
        if (message.length < 9 || int32At(message, 5) > MAX_AUTHENTICATION_CODE) throw notProtocol('PostgreSQL');
        if (int32At(message, 5) !== 0) return PASSED;
        // Hanging up before the session is ready would put an error in the server's log.
        authenticated = true;
        session.pass();
      }
      if (message[0] !== 'Z') return undefined;
      session.send(Buffer.from(TERMINATE));
      return PASSED;
    },
  };
}
