import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import {
  hasCode,
  type ContainerConfig,
  type ErrorCode,
  type Instance,
  type LogEntry,
  type LogOptions,
  type ObservedPod,
  type PodRef,
  type Runtime,
  type SandboxConfig,
} from '@podwright/contracts';
import { shellCommand, type ContractProgram, type RuntimeFixture } from './fixture';

export interface Check {
  name: string;
  /** Without it, every runtime owes this. */
  applies?(fixture: RuntimeFixture): unknown;
  run(context: CheckContext): Promise<void>;
}

/** One check's pod, and the steps that checks share. */
export interface CheckContext {
  fixture: RuntimeFixture;
  runtime: Runtime;
  /** Aborts when the check ends or has taken too long. */
  signal: AbortSignal;
  pod: PodRef;
  directory: string;
  command: (program: ContractProgram) => string[];
  /** Makes a sandbox, which later containers go into. Without this call, the first container makes one. */
  sandbox: (fields?: Partial<SandboxConfig>) => Promise<string>;
  create: (what: ContractProgram | string[], fields?: Partial<ContainerConfig>) => Promise<string>;
  start: (what: ContractProgram | string[], fields?: Partial<ContainerConfig>) => Promise<string>;
  /** Starts a container that runs until stopped, and waits until it would act on SIGTERM as told. */
  serve: (onTerm?: ContractProgram['onTerm'], fields?: Partial<ContainerConfig>) => Promise<string>;
  observe: () => Promise<ObservedPod | undefined>;
  instance: (id: string) => Promise<Instance>;
  /** The instance as it is first shown to have exited. */
  exited: (id: string) => Promise<Instance>;
  logs: (id: string, options?: Partial<LogOptions>) => Promise<LogEntry[]>;
  until: <T>(what: string, look: () => Promise<T> | T) => Promise<NonNullable<T>>;
  cleanUp: () => Promise<void>;
}

export const UNKNOWN_ID = 'f'.repeat(64);
export const hasShell = (fixture: RuntimeFixture): boolean => !fixture.command;

export function textOf(entries: LogEntry[], only?: LogEntry['stream']): string {
  return Buffer.concat(entries.filter(({ stream }) => !only || stream === only).map(({ data }) => data)).toString();
}

export async function rejectsWith(code: ErrorCode, call: Promise<unknown>): Promise<void> {
  await assert.rejects(call, (error) => hasCode(error, code) || assert.fail(`Expected ${code}, got ${String(error)}`));
}

export async function createCheckContext(fixture: RuntimeFixture, signal: AbortSignal): Promise<CheckContext> {
  const { runtime, image = 'contract:1' } = fixture;
  const uid = randomUUID();
  const pod = { name: `contract-${uid.slice(0, 8)}`, namespace: 'contract', uid };
  const directory = await mkdtemp(join(tmpdir(), 'podwright-contract-'));
  let current: { id: string; config: SandboxConfig } | undefined;

  const context: CheckContext = {
    fixture,
    runtime,
    signal,
    pod,
    directory,
    command: (program) => fixture.command?.(program) ?? shellCommand(program),
    async sandbox(fields) {
      const config: SandboxConfig = {
        pod,
        attempt: 0,
        labels: {},
        annotations: {},
        hostname: pod.name,
        namespaces: { network: 'pod', ipc: 'pod', pid: 'container' },
        hostPorts: [],
        probePorts: [],
        logDirectory: join(directory, 'logs'),
        scratchDirectory: directory,
        sysctls: {},
        security: {},
        ...fields,
      };
      current = { id: await runtime.createSandbox(config, signal), config };
      return current.id;
    },
    async create(what, fields = {}) {
      if (!current) await context.sandbox();
      const { name = 'app' } = fields;
      const command = Array.isArray(what) ? what : context.command(what);
      const config: ContainerConfig = {
        sandbox: current!.config,
        name,
        attempt: 0,
        hash: 'c0ffee',
        image,
        imageId: (await runtime.images?.find(image, signal))?.id,
        command,
        args: [],
        env: {},
        mounts: [],
        resources: {},
        security: {},
        spec: { name, image, command },
        gracePeriodSeconds: 30,
        ...fields,
      };
      return runtime.createContainer(current!.id, config, signal);
    },
    async start(what, fields) {
      const id = await context.create(what, fields);
      await runtime.startContainer(id, signal);
      return id;
    },
    async serve(onTerm = 0, fields = {}) {
      const id = await context.start({ onTerm, stdout: 'up\n' }, fields);
      if (runtime.logs) await context.until('its first line', async () => (await context.logs(id))[0]);
      else await delay(1000);
      return id;
    },
    observe: async () => (await runtime.list({ uid, signal }))[0],
    async instance(id) {
      return (await context.observe())?.instances.find((each) => each.id === id) ?? assert.fail(`${id} is not listed`);
    },
    exited: (id) =>
      context.until('the exit', async () => {
        const instance = await context.instance(id);
        return instance.state === 'exited' ? instance : undefined;
      }),
    async logs(id, options) {
      const entries: LogEntry[] = [];
      for await (const entry of runtime.logs!(id, { signal, ...options })) entries.push(entry);
      return entries;
    },
    async until(what, look) {
      for (const deadline = performance.now() + 20_000; performance.now() < deadline; await delay(20)) {
        const found = await look();
        if (found) return found;
      }
      assert.fail(`Waited in vain for ${what}`);
    },
    async cleanUp() {
      const timeout = AbortSignal.timeout(30_000);
      for (const { id } of (await runtime.list({ uid, signal: timeout }))[0]?.sandboxes ?? []) {
        await runtime.stopSandbox(id, timeout);
        await runtime.removeSandbox(id, timeout);
      }
      await rm(directory, { recursive: true, force: true });
    },
  };
  return context;
}
