import { hasCode, PodwrightError, type ErrorCode } from '@podwright/contracts';
import { createClient, type Client } from '@podwright/grpc-wire';
import { schema, type Calls } from './generated/cri';

export type CriClient = Client<Calls>;

// containerd and CRI-O give these the status `UNKNOWN`, so only their words tell.
const BUSY = /is reserved|already in removing state|is in starting state/;
const NO_HANDLER = /no runtime for .* is configured|failed to find runtime handler/;
const STARTING_UP = /not initialized yet/;

export function createCriClient(socket: string): CriClient {
  function mapError(error: PodwrightError): PodwrightError {
    const { code, message, cause } = error;
    const recoded = (as: ErrorCode, text = message): PodwrightError => new PodwrightError(as, text, { cause });
    if (code !== 'unavailable' && STARTING_UP.test(message)) {
      return recoded('unavailable', `No CRI runtime answers at ${socket} (${message}). Check that it is running.`);
    }
    if (code === 'unsupported' && message.includes('unknown service runtime.v1')) {
      const fix = 'If it is containerd, take "cri" out of disabled_plugins in its config.toml.';
      return recoded('unsupported', `The daemon at ${socket} does not serve CRI v1. ${fix}`);
    }
    if (NO_HANDLER.test(message)) return recoded('unsupported');
    return code === 'operation-failed' && BUSY.test(message) ? recoded('conflict') : error;
  }
  return createClient(schema, { socket, peer: 'CRI runtime', mapError });
}

/** For the `catch` of a call whose subject may be gone. */
export function unlessGone(error: unknown): undefined {
  if (!hasCode(error, 'not-found')) throw error;
  return undefined;
}
