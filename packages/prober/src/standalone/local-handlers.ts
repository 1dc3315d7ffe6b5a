import { hasCode, messageOf, type ProbeHandler, type ProbeOutcome } from '@podwright/contracts';
import { DEFAULT_REASONS } from '../checks/custom';
import { shortageOf } from '../wire/probe-error';
import type { CheckFunction } from './target';

export function fileHandler(path: string): ProbeHandler {
  return async () => {
    try {
      await process.getBuiltinModule('node:fs/promises').access(path);
      return { status: 'success' };
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw error;
      return { status: 'failure', reason: 'not-found', output: `${path} does not exist` };
    }
  };
}

/** Unlike a handler's, a function's exception is a failure: it is how a client says that its server is down. */
export function functionHandler(check: CheckFunction): ProbeHandler {
  return async (_options, context) => {
    try {
      const answer = await check(context);
      if (isOutcome(answer)) return answer;
      if (answer || answer === undefined) return { status: 'success' };
      return { status: 'failure', output: `it returned ${answer === '' ? "''" : messageOf(answer)}` };
    } catch (error) {
      if (shortageOf(error)) throw error;
      return { status: 'failure', output: messageOf(error) };
    }
  };
}

function isOutcome(answer: unknown): answer is ProbeOutcome {
  const status = (answer as Partial<ProbeOutcome> | null | undefined)?.status;
  return typeof status === 'string' && Object.hasOwn(DEFAULT_REASONS, status);
}
