import { notProtocol, PASSED, wordsOf, type Handshake } from './handshake';

const [OK, GREETING, AUTH_SWITCH, ERROR] = ['\0', '\x0a', '\xfe', '\xff'];
const COM_QUIT = '\x01';
const MAX_PACKET_BYTES = 4096;
// LONG_PASSWORD, PROTOCOL_41, SECURE_CONNECTION and PLUGIN_AUTH; packets of up to 16 MiB; utf8; 23 reserved bytes.
const CLIENT = `\x01\x82\x08\0\0\0\0\x01\x21${'\0'.repeat(23)}`;
// Never a real account, which repeated failures could lock.
const LOGIN = `${CLIENT}podwright-probe\0\0mysql_native_password\0`;
const ED25519_SIGNATURE_BYTES = 64;

const packet = (sequence: number, payload: string): Buffer =>
  Buffer.from(`${String.fromCharCode(payload.length, 0, 0, sequence)}${payload}`, 'latin1');

/**
 * The greeting is the verdict. A login follows, because the server blocks a host after `max_connect_errors` handshakes
 * that were broken off, and does not count a refused login as one.
 */
export function mysql(): Handshake {
  let greeted = false;
  return {
    lengthOf(bytes) {
      if (bytes.length < 4) return undefined;
      const length = Buffer.from(bytes.slice(0, 3), 'latin1').readUIntLE(0, 3);
      if (length === 0 || length > MAX_PACKET_BYTES) throw notProtocol('MySQL');
      return 4 + length;
    },
    onMessage(message, session) {
      const [next, type] = [message.charCodeAt(3) + 1, message[4]];
      if (!greeted) {
        if (type === ERROR && message.length > 7) {
          const code = message.charCodeAt(5) + 256 * message.charCodeAt(6);
          const output = `error ${code}: ${wordsOf(message.slice(7).replace(/^#\w{5}/, ''))}`;
          return { status: 'failure', reason: 'not-serving', output };
        }
        if (type !== GREETING || next !== 1 || !/^[ -~]+\0.{13}/s.test(message.slice(5))) throw notProtocol('MySQL');
        greeted = true;
        session.pass();
        session.send(packet(next, LOGIN));
        return undefined;
      }
      if (type === AUTH_SWITCH) {
        // An empty answer means no password, except to this plugin, which takes it for a broken handshake.
        const length = message.startsWith('client_ed25519', 5) ? ED25519_SIGNATURE_BYTES : 0;
        session.send(packet(next, '\xff'.repeat(length)));
        return undefined;
      }
      if (type === OK) session.send(packet(0, COM_QUIT));
      return PASSED;
    },
  };
}
