import { spawn } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { runProgram } from '@podwright/machine';

/** systemd-logind. `inhibit` and `watch` last until their signal aborts, and reject if they end sooner. */
export interface Logind {
  /** The longest that logind lets a lock delay a shutdown. */
  maxDelayMs(signal: AbortSignal): Promise<number>;
  /** logind takes a moment to act on it. */
  setMaxDelay(seconds: number, signal: AbortSignal): Promise<void>;
  isShuttingDown(signal: AbortSignal): Promise<boolean>;
  /** Holds a lock that delays shutdown. */
  inhibit(signal: AbortSignal): Promise<void>;
  /** Calls back when `isShuttingDown` may have changed, and once as it begins to listen. */
  watch(onChange: () => void, signal: AbortSignal): Promise<void>;
}

/** The kubelet's, so that neither leaves a second one behind for the other. */
export const DROP_IN = '/etc/systemd/logind.conf.d/99-kubelet.conf';

const SERVICE = 'org.freedesktop.login1';
const MANAGER = `${SERVICE}.Manager`;

/** `busctl` prints a type and a value, such as `b true`. */
async function readProperty(name: string, signal: AbortSignal): Promise<string | undefined> {
  const output = await runProgram(
    ['busctl', 'get-property', SERVICE, '/org/freedesktop/login1', MANAGER, name],
    signal,
  );
  return output.trim().split(' ').at(-1);
}

/** Runs a program until the signal aborts. Its input closes then, and also when the agent dies. */
function keepRunning(name: string, command: string[], signal: AbortSignal, onOutput?: () => void): Promise<void> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return resolve();
    const child = spawn(command[0]!, command.slice(1));
    const end = (): void => void child.stdin.destroy();
    let complaint = '';
    signal.addEventListener('abort', end, { once: true });
    child.on('error', reject).on('close', (status) => {
      signal.removeEventListener('abort', end);
      if (signal.aborted) resolve();
      else reject(new PodwrightError('unavailable', `${name} has ended: ${complaint.trim() || `status ${status}`}`));
    });
    child.stdout.on('data', () => onOutput?.());
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      complaint = text;
      onOutput?.();
    });
  });
}

/** Ends a program that reads no input once its input closes, and ends with it. */
const UNTIL_INPUT_CLOSES = 'exec 3<&0; (cat <&3; kill $$) >/dev/null 2>&1 & exec "$@"';

/** Through systemd's own commands, since a lock is a file descriptor, which Node cannot receive over a socket. */
export const systemLogind: Logind = {
  maxDelayMs: async (signal) => Number(await readProperty('InhibitDelayMaxUSec', signal)) / 1000,
  async setMaxDelay(seconds, signal) {
    await mkdir(dirname(DROP_IN), { recursive: true });
    await writeFile(
      DROP_IN,
      `# Written by Podwright, for shutdownGracePeriod.\n[Login]\nInhibitDelayMaxSec=${seconds}\n`,
    );
    await runProgram(['systemctl', 'kill', '--signal=SIGHUP', '--kill-who=main', 'systemd-logind.service'], signal);
  },
  isShuttingDown: async (signal) => (await readProperty('PreparingForShutdown', signal)) === 'true',
  inhibit(signal) {
    const lock = ['--what=shutdown', '--mode=delay', '--who=podwright', '--why=Pods need time to stop'];
    return keepRunning('systemd-inhibit', ['systemd-inhibit', ...lock, 'cat'], signal);
  },
  // Any user can send this signal, so it only prompts a question to logind.
  watch(onChange, signal) {
    const monitor = ['busctl', 'monitor', `--match=type='signal',interface='${MANAGER}',member='PrepareForShutdown'`];
    return keepRunning('busctl monitor', ['/bin/sh', '-c', UNTIL_INPUT_CLOSES, 'sh', ...monitor], signal, onChange);
  },
};
