import type { Socket } from 'node:net';
import type { ProbeOutcome, TcpSocketAction } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import type { Attempt, Check } from '../scheduling/attempt';
import { dial, formatAddress, formatDestination } from '../wire/dial';
import { outcomeOf, toProbeError } from '../wire/probe-error';
import { addressOf, destinationOf, relayFor, type CheckContext } from './context';

const OPEN: ProbeOutcome = { status: 'success', reason: 'ok', output: '' };

/** How long a relay is given to find that the port behind it is closed. */
const RELAY_WAIT_MS = 250;

export function tcpCheck(action: TcpSocketAction, context: CheckContext): Check {
  const address = addressOf(action, context.target);
  const to = destinationOf(address, context);
  const relayed = relayFor(address, context.target) !== undefined;
  const within = formatDuration(context.timeoutMs);

  return {
    limitMs: context.timeoutMs,
    late: {
      status: 'failure',
      reason: 'timeout',
      output: `dial tcp ${formatDestination(to)}: timeout after ${within}`,
    },
    async run(attempt) {
      try {
        const socket = await dial(attempt, to);
        if (!relayed || (await staysOpen(attempt, socket, Math.min(RELAY_WAIT_MS, context.timeoutMs / 2)))) return OPEN;
        const output = `dial tcp ${formatAddress(address)}: connect: connection refused`;
        return { status: 'failure', reason: 'refused', output };
      } catch (error) {
        return outcomeOf(toProbeError(error));
      }
    },
  };
}

/** A relay accepts first and dials second. All that shows of a closed port is that it closes without sending anything. */
function staysOpen(attempt: Attempt, socket: Socket, waitMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    // The second timer lets a hang-up be read that came while this process was busy.
    attempt.defer(attempt.clock.after(waitMs, () => attempt.defer(attempt.clock.after(1, () => resolve(true)))));
    socket.on('data', () => resolve(true));
    socket.on('end', () => resolve(false));
    socket.on('error', () => resolve(false));
  });
}
