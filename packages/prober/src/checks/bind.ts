import { messageOf, type ProbeAction, type ProbeHandler, type ProbeOutcome } from '@podwright/contracts';
import type { Check } from '../scheduling/attempt';
import { Fault } from '../wire/fault';
import { customCheck } from './custom';
import { execCheck } from './exec';
import { grpcCheck } from './grpc';
import { httpCheck } from './http';
import type { Reach } from './reach';
import { tcpCheck } from './tcp';

export const ACTION_KEYS = ['handler', 'exec', 'httpGet', 'tcpSocket', 'grpc'] as const;

/** Does once what every attempt would repeat. An action that cannot be carried out gives a check that says why. */
export function bindCheck(action: ProbeAction, reach: Reach, handlers: Record<string, ProbeHandler> = {}): Check {
  const key = ACTION_KEYS.find((candidate) => action[candidate]);
  const { name, options } = action.handler ?? { name: key ?? '', options: key && action[key] };
  try {
    if (Object.hasOwn(handlers, name)) return customCheck(name, handlers[name]!, options, reach);
    if (action.handler) throw new Error(`no plugin supplies the probe handler "${name}"`);
    if (action.exec) return execCheck(action.exec, reach);
    if (action.httpGet) return httpCheck(action.httpGet, reach);
    if (action.tcpSocket) return tcpCheck(action.tcpSocket, reach);
    if (action.grpc) return grpcCheck(action.grpc, reach);
    throw new Error('the probe has no handler');
  } catch (error) {
    // The kubelet finds a request unsendable only as it sends it, and so counts that as a failure.
    if (error instanceof Fault) return foregone({ status: 'failure', reason: error.reason, output: error.message });
    return foregone({ status: 'error', reason: 'cannot-run', output: messageOf(error) });
  }
}

/** A check whose outcome is known without trying. */
export function foregone(outcome: ProbeOutcome): Check {
  return { limitMs: 1000, late: outcome, run: async () => outcome };
}
