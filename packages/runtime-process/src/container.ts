import { messageOf, PodwrightError, type Clock, type ContainerConfig, type Exit } from '@podwright/contracts';
import type { LogBuffer, NewContainer, StoredContainer } from '@podwright/runtime-kit';
import { abortable } from './abortable';
import type { Group, Groups, Launch } from './groups';

/** One run of a command. Nothing that it or its execs started outlives it. */
export interface ProcessContainer extends StoredContainer {
  readonly config: ContainerConfig;
  readonly output: LogBuffer;
  /** The command's process group, while it runs. */
  running(): Group;
  /** Runs another command with the same environment. */
  exec(command: string[], options: { stdin: boolean }): Promise<Group>;
}

export interface ContainerOptions extends NewContainer {
  /** Stands in for an image's environment. */
  baseEnv: Record<string, string>;
  output: LogBuffer;
  groups: Groups;
  clock: Clock;
}

export function createContainer(options: ContainerOptions): ProcessContainer {
  const { instance, config, baseEnv, output, groups, clock } = options;
  const members = new Set<Group>();
  let starting: Promise<unknown> | undefined;
  let main: Group | undefined;
  let ended: Promise<void> | undefined;

  async function launch(what: Pick<Launch, 'command' | 'stdin'>): Promise<Group> {
    const group = await groups.launch({ ...what, env: { ...baseEnv, ...config.env }, cwd: config.workingDir });
    members.add(group);
    void Promise.all([group.emptied, group.drained]).then(() => {
      members.delete(group);
      // Only a process that left the group can still hold these, and it must not keep the agent alive.
      for (const pipe of [group.stdin, group.stdout, group.stderr]) pipe?.destroy();
    });
    return group;
  }

  function finish(exit: Exit): void {
    Object.assign(instance, { state: 'exited', exit });
    output.end();
    options.onExit();
  }

  async function supervise(group: Group): Promise<void> {
    for (const stream of ['stdout', 'stderr'] as const) {
      group[stream].on('data', (data: Buffer) => output.append(stream, data));
    }
    const code = await group.exited;
    const finishedAt = clock.now();
    main = undefined;
    for (const member of members) member.signal('SIGKILL');
    await group.drained;
    finish({ code, finishedAt });
  }

  async function start(): Promise<void> {
    try {
      main = await launch({ command: [...config.command, ...config.args], stdin: config.spec.stdin ?? false });
    } catch (error) {
      finish({ code: 128, finishedAt: clock.now(), reason: 'StartError', message: messageOf(error) });
      throw error;
    }
    Object.assign(instance, { state: 'running', startedAt: clock.now() });
    ended = supervise(main);
  }

  async function stop(graceMs: number): Promise<void> {
    await starting;
    main?.signal(graceMs > 0 ? 'SIGTERM' : 'SIGKILL');
    const cancel = clock.after(graceMs, () => main?.signal('SIGKILL'));
    await ended;
    cancel();
  }

  function running(): Group {
    if (!main) throw new PodwrightError('operation-failed', `Container ${instance.name} is not running`);
    return main;
  }

  return {
    config,
    output,
    running,
    start() {
      const started = start();
      starting = started.catch(() => {});
      return started;
    },
    stop: (graceMs, signal) => abortable(stop(graceMs), signal),
    dispose: () => output.dispose(),
    async exec(command, { stdin }) {
      running();
      return launch({ command, stdin });
    },
  };
}
