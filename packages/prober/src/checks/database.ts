import type { DatabaseProtocol, TcpSocketAction } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import { PASSED, protocolOf, type Handshake, type Login } from '../databases/handshake';
import { mysql } from '../databases/mysql';
import { postgres } from '../databases/postgres';
import { redis } from '../databases/redis';
import type { Check } from '../scheduling/attempt';
import { dial, formatDestination, secure } from '../wire/dial';
import { exchange, exchangeOver } from '../wire/exchange';
import { outcomeOf, toProbeError } from '../wire/probe-error';
import { addressOf, destinationOf, type CheckContext } from './context';

export const HANDSHAKES: Record<DatabaseProtocol, (login: Login) => Handshake> = { postgres, mysql, redis };

/** How long a server that has passed is given to finish the handshake. */
const FINISH_MS = 1000;

export function databaseCheck(speaks: DatabaseProtocol, action: TcpSocketAction, context: CheckContext): Check {
  if (!Object.hasOwn(HANDSHAKES, speaks)) throw new Error(`the prober does not speak ${JSON.stringify(speaks)}`);
  const { login = {}, tls, timeoutMs } = context;
  const address = addressOf(action, context.target);
  const to = destinationOf(address, context);
  const prefix = `${speaks}: `;
  const output = `${prefix}timeout: no answer from ${formatDestination(to)} within ${formatDuration(timeoutMs)}`;

  return {
    limitMs: timeoutMs,
    late: { status: 'failure', reason: 'timeout', output },
    async run(attempt) {
      const protocol = protocolOf(HANDSHAKES[speaks](login), () => attempt.endWithin(FINISH_MS, () => PASSED));
      try {
        const socket = login.tls && (await secure(attempt, await dial(attempt, to), { host: address.host, tls }));
        const outcome = await (socket ? exchangeOver(socket, protocol) : exchange(attempt, to, protocol));
        return outcome.output ? { ...outcome, output: prefix + outcome.output } : outcome;
      } catch (error) {
        return outcomeOf(toProbeError(error), prefix);
      }
    },
  };
}
