import { messageOf, type ProbeAction, type ProbeHandler, type ProbeOutcome } from '@podwright/contracts';
import type { Check } from '../scheduling/attempt';
import { ProbeError } from '../wire/probe-error';
import { customCheck } from './custom';
import { databaseCheck } from './database';
import { execCheck } from './exec';
import { grpcCheck } from './grpc';
import { httpCheck } from './http';
import type { CheckContext } from './context';
import { tcpCheck } from './tcp';

export const ACTION_KEYS = ['handler', 'exec', 'httpGet', 'tcpSocket', 'grpc'] as const;

/** Does once what every attempt would repeat. An action that cannot be carried out gives a check that says why. */
export function bindCheck(
  action: ProbeAction,
  context: CheckContext,
  handlers: Record<string, ProbeHandler> = {},
): Check {
  const key = ACTION_KEYS.find((candidate) => action[candidate]);
  const { name, options } = action.handler ?? { name: key ?? '', options: key && action[key] };
  try {
    if (Object.hasOwn(handlers, name)) return customCheck(name, handlers[name]!, options, context);
    if (action.handler) throw new Error(`no plugin supplies the probe handler "${name}"`);
    if (action.exec) return execCheck(action.exec, context);
    if (action.httpGet) return httpCheck(action.httpGet, context);
    if (action.tcpSocket?.speaks) return databaseCheck(action.tcpSocket.speaks, action.tcpSocket, context);
    if (action.tcpSocket) return tcpCheck(action.tcpSocket, context);
    if (action.grpc) return grpcCheck(action.grpc, context);
    throw new Error('the probe has no handler');
  } catch (error) {
    // The kubelet finds a request unsendable only as it sends it, and so counts that as a failure.
    if (error instanceof ProbeError)
      return constantCheck({ status: 'failure', reason: error.reason, output: error.message });
    return constantCheck({ status: 'error', reason: 'cannot-run', output: messageOf(error) });
  }
}

/** A check whose outcome is known without trying. */
export function constantCheck(outcome: ProbeOutcome): Check {
  return { limitMs: 1000, late: outcome, run: async () => outcome };
}
