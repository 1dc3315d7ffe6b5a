// A probe handler. Redis accepts connections while it is still loading its data, so a TCP probe passes too soon.
//
//   podwright run --plugin examples/plugins/redis-ping.mjs examples/plugins/redis.yaml
import { connect } from 'node:net';

/** @type {import('@podwright/contracts').ProbeHandler} */
function ping(options, { host, target, signal }) {
  const { port = 6379 } = /** @type {{ port?: number }} */ (options ?? {});
  // The signal closes the socket at the probe's timeout. Where the host cannot reach pods, the runtime has a relay.
  const socket = connect({ host, port, ...target.relays?.[port], signal });
  socket.setEncoding('utf8').write('PING\r\n');

  return new Promise((resolve) => {
    let reply = '';
    socket.on('data', (text) => {
      reply += text;
      if (reply.includes('\n') || reply.length > 1024) socket.destroy();
    });
    // A sick target is a failure. To throw would say that the attempt could not be made, which counts as nothing.
    socket.on('error', ({ message }) => resolve({ status: 'failure', output: message }));
    socket.on('close', () => {
      const output = reply.trim() || 'closed with no reply';
      resolve({ status: output === '+PONG' ? 'success' : 'failure', output });
    });
  });
}

/** @type {import('@podwright/contracts').Plugin} */
export default { name: 'redis-ping', probeHandlers: { redis: ping } };
