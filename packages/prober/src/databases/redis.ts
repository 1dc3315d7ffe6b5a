import { notProtocol, PASSED, wordsOf, type Handshake, type Login } from './handshake';

const command = (...words: string[]): Buffer =>
  Buffer.from(`*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join('')}`);

export function redis({ user, password }: Login): Handshake {
  // As redis-cli reads a URL: with no colon, what comes before the @ is the password.
  const credentials = [user, password].filter((word): word is string => !!word);
  const secret = credentials.at(-1);
  let authenticating = secret !== undefined;

  /** A server that does not know AUTH quotes its arguments, so such a line is cut down to its code. */
  function withoutSecret(line: string): string {
    const words = wordsOf(line).replace(/,? with args.*/, '');
    const isSafe = (text: string): boolean =>
      !secret || !text.includes(wordsOf(Buffer.from(secret).toString('latin1')).slice(0, 8));
    return [words, /^[A-Z]*/.exec(words)![0]].find(isSafe) || 'the server answered with an error';
  }

  return {
    request: authenticating ? command('AUTH', ...credentials) : command('PING'),
    lengthOf(bytes) {
      if (bytes[0] !== '+' && bytes[0] !== '-') throw notProtocol('Redis');
      return bytes.indexOf('\n') + 1;
    },
    onMessage(line, session) {
      if (line[0] === '-') {
        const output = withoutSecret(line.slice(1));
        if (!secret && line.startsWith('-NOAUTH')) return { status: 'warning', reason: 'ok', output };
        const isLogin = /^-(WRONGPASS|NOAUTH|NOPERM)/.test(line) || (authenticating && /password/.test(line));
        return { status: 'failure', reason: isLogin ? 'forbidden' : 'not-serving', output };
      }
      if (line !== (authenticating ? '+OK\r\n' : '+PONG\r\n')) throw notProtocol('Redis');
      if (!authenticating) return PASSED;
      authenticating = false;
      session.send(command('PING'));
      return undefined;
    },
  };
}
