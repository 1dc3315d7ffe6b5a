import {
  messageOf,
  PodwrightError,
  type Clock,
  type ContainerConfig,
  type Exit,
  type Instance,
} from '@podwright/contracts';
import type { Group, Groups, Launch } from './groups';
import { createOutput, type Output } from './output';

/** One run of a command. Nothing that it or its execs started outlives it. */
export interface ProcessContainer {
  readonly config: ContainerConfig;
  readonly output: Output;
  instance(): Instance;
  /** The command's process group, while it runs. */
  running(): Group;
  start(): Promise<void>;
  stop(graceMs: number): Promise<void>;
  /** Kills it, or keeps it from ever starting. */
  discard(): Promise<void>;
  /** Runs another command with the same environment. */
  exec(command: string[], options: { stdin: boolean }): Promise<Group>;
}

export interface ContainerOptions {
  id: string;
  sandboxId: string;
  config: ContainerConfig;
  /** Stands in for an image's environment. */
  baseEnv: Record<string, string>;
  maxLogBytes: number;
  groups: Groups;
  clock: Clock;
  onExit: () => void;
}

export function createContainer(options: ContainerOptions): ProcessContainer {
  const { id, sandboxId, config, baseEnv, groups, clock } = options;
  const { name, attempt, hash, image, gracePeriodSeconds } = config;
  const identity = { id, sandboxId, name, attempt, hash, image, gracePeriodSeconds, createdAt: clock.now() };
  const output = createOutput({ clock, maxBytes: options.maxLogBytes });
  const members = new Set<Group>();
  let progress: Pick<Instance, 'state' | 'startedAt' | 'exit'> = { state: 'created' };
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
    progress = { ...progress, state: 'exited', exit };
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
    progress = { state: 'running', startedAt: clock.now() };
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
    if (!main) throw new PodwrightError('operation-failed', `Container ${name} is not running`);
    return main;
  }

  return {
    config,
    output,
    running,
    instance: () => ({ ...identity, ...progress }),
    async start() {
      if (starting) throw new PodwrightError('conflict', `Container ${name} can be started only once`);
      const started = start();
      starting = started.catch(() => {});
      await started;
    },
    stop,
    async discard() {
      starting ??= Promise.resolve();
      await stop(0);
      output.end();
    },
    async exec(command, { stdin }) {
      running();
      return launch({ command, stdin });
    },
  };
}
