import { hasCode, type ExecAction, type ProbeOutcome } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import { signalOf, type Check } from '../scheduling/attempt';
import type { CheckContext } from './context';

export function execCheck({ command = [] }: ExecAction, { target, timeoutMs, execSlackMs = 0 }: CheckContext): Check {
  const { exec } = target;
  if (!exec) throw new Error('commands cannot be run in this target');
  if (command.length === 0) throw new Error('the probe has no command');
  const late: ProbeOutcome = {
    status: 'failure',
    reason: 'timeout',
    output: `command timed out: ${JSON.stringify(command.join(' '))} timed out after ${formatDuration(timeoutMs)}`,
  };

  return {
    limitMs: timeoutMs + execSlackMs,
    late,
    async run(attempt) {
      try {
        const { exitCode, output } = await exec(command, { timeoutMs, signal: signalOf(attempt) });
        if (exitCode === 0) return { status: 'success', reason: 'ok', output: output ?? '' };
        return { status: 'failure', reason: 'exit-code', output: output ?? '' };
      } catch (error) {
        if (hasCode(error, 'timeout')) return late;
        throw error;
      }
    },
  };
}
