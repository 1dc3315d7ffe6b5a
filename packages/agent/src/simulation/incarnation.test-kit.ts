// One life of the agent. Everything that it touches is wrapped, to be watched, made faulty, and cut off when it dies.
import { setMaxListeners } from 'node:events';
import { onAbort, PodwrightError, sleep } from '@podwright/contracts';
import { garbageCollection } from '@podwright/node';
import { readinessPolicies } from '@podwright/readiness-policies';
import { createAgent } from '../agent';
import { beforeExec, beforeStart, beforeStop, onCondemned, onPublished } from './invariants.test-kit';
import type { World } from './world.test-kit';

const never = () => new Promise<never>(() => {});

export function incarnate(world: World, sourceSilentMs: number, onDeath: (death) => void) {
  const { clock, machine, pods } = world;
  const alive = new AbortController();
  setMaxListeners(0, alive.signal);
  const timers = new Set<() => void>();
  const toldOfDeletionAt = new Map<string, number>();
  let feed;
  let doom;

  function die(death) {
    world.note('the agent dies');
    alive.abort();
    for (const cancel of timers) cancel();
    onDeath(death);
  }

  /** Makes one call across the boundary, unless the agent dies first. If it dies, the call never returns. */
  async function cross(name: string, effect: () => unknown) {
    if (alive.signal.aborted) return never();
    const death = doom && [name, 'any'].includes(doom.at) && doom.skip-- === 0 ? doom : undefined;
    if (death && !death.afterEffect) return (die(death), never());
    const result = (async () => effect())();
    if (death) die(death);
    await result.catch(() => {});
    return alive.signal.aborted ? never() : result;
  }

  /** A call that was given up, even by dying, may still land later. */
  function runtimeCall(name: string, signal: AbortSignal, effect: (signal: AbortSignal) => Promise<unknown>) {
    return cross(name, async () => {
      const failure = world.isOn('failing-runtime') ? world.roll(3) : 0;
      const usualMs = name === 'list' || name === 'exec' ? 0 : 10;
      const delay = () => {
        const ms = world.isOn('slow-runtime') ? [0, 100, 2500][world.roll(3)] : usualMs;
        return ms > 0 && sleep(clock, ms);
      };
      if (failure === 1) throw new PodwrightError('unavailable', 'the daemon is down');
      await delay();
      const isWaiting = name === 'stopContainer' || name === 'exec';
      const hangUp = new AbortController();
      const unlisten = isWaiting ? [signal, alive.signal].map((either) => onAbort(either, () => hangUp.abort())) : [];
      const result = await effect(hangUp.signal).finally(() => unlisten.forEach((cancel) => cancel()));
      await delay();
      if (failure === 2) throw new PodwrightError('unavailable', 'the answer was lost');
      return result;
    });
  }

  const real = machine.runtime;
  const find = (id: string) => {
    for (const pod of pods.values()) if (world.lifeOf(pod.uid, id)) return [pod, world.lifeOf(pod.uid, id)];
    return [];
  };
  const plain = (name: string) => (id, signal) =>
    runtimeCall(name, signal, (inner) => (world.note(`${name} ${id.pod?.uid ?? id}`), real[name](id, inner)));
  const runtime = {
    ...real,
    ...Object.fromEntries(
      ['createSandbox', 'stopSandbox', 'removeSandbox', 'removeContainer'].map((name) => [name, plain(name)]),
    ),
    list: ({ uid, signal }) => runtimeCall('list', signal, (inner) => real.list({ uid, signal: inner })),
    watch(onChange) {
      real.watch((uid) => {
        if (world.isOn('late-hints')) for (const ms of [300, 2000]) agentClock.after(ms, () => onChange(uid));
        else if (!world.isOn('lost-hints')) onChange(uid);
      }, alive.signal);
    },
    createContainer: (sandboxId, config, signal) =>
      runtimeCall('createContainer', signal, async (inner) => {
        const id = await real.createContainer(sandboxId, config, inner);
        const { uid } = config.sandbox.pod;
        const { instance } = machine.containers(uid).find((container) => container.instance.id === id);
        world.note(`createContainer ${id} of ${uid}, attempt ${config.attempt}`);
        pods.get(uid).lives.push({ instance, passed: new Set(), failed: new Set(), relapsed: new Set() });
        return id;
      }),
    startContainer: (id, signal) =>
      runtimeCall('startContainer', signal, async (inner) => {
        const [pod, life] = find(id);
        const [held] = await real.list({ uid: pod.uid, signal: inner });
        const isInReadySandbox = held?.sandboxes.some(
          (sandbox) => sandbox.id === life.instance.sandboxId && sandbox.state === 'ready',
        );
        world.note(`startContainer ${id}`);
        if (life.instance.state === 'created' && isInReadySandbox && held.instances.some((other) => other.id === id))
          beforeStart(world, pod, life);
        return real.startContainer(id, inner);
      }),
    stopContainer(id, { graceMs, signal }) {
      const [pod, life] = find(id);
      world.expect(graceMs >= 2000 || life.instance.state !== 'running', 'SIGTERM comes first, with two seconds');
      if (life.instance.state === 'running' && !alive.signal.aborted) beforeStop(world, pod, life);
      return runtimeCall('stopContainer', signal, (inner) => {
        world.note(`stopContainer ${id} in ${graceMs}`);
        life.wasKilledByProbe ||= life.isCondemnedByProbe && life.instance.state === 'running';
        return real.stopContainer(id, { graceMs, signal: inner });
      });
    },
    exec(id, command, { signal }) {
      const [pod, life] = find(id);
      if (!alive.signal.aborted) beforeExec(world, pod, life, command[0], toldOfDeletionAt.get(pod.uid));
      return runtimeCall('exec', signal, (inner) => real.exec(id, command, { signal: inner }));
    },
  };

  const faulty = (target, fault: string) =>
    Object.fromEntries(
      Object.keys(target).map((name) => [
        name,
        (...values) =>
          cross(name, () => {
            if (!world.isOn(fault) || name.startsWith('load')) return target[name](...values);
            world.hasDiskFailed ||= fault === 'failing-disk';
            throw new Error(fault);
          }),
      ]),
    );

  /** The first sink stands for an API server: it keeps the status, and lets go of a deleted pod that has finished. */
  const sink = (which: number) => ({
    publish: ({ pod: { metadata, status }, stage }) =>
      cross('publish', () => {
        if (world.isOn('failing-sink') && world.roll(4) > 0) throw new Error('the sink is down');
        const pod = pods.get(metadata.uid);
        if (which === 0) world.note(`${pod.uid} is ${status.phase}, ${stage}: ${summarize(status)}`);
        if (which === 0) onPublished(world, pod, status, pod.published[0]);
        pod.published[which] = status;
        if (which === 0 && stage === 'finished' && metadata.deletionTimestamp) pod.exists = false;
        if (which === 0) queueMicrotask(() => tell(pod));
      }),
  });

  const served = (pod) => structuredClone({ ...pod.manifest, status: pod.published[0] });

  function tell(pod) {
    if (!feed || alive.signal.aborted) return;
    if (pod.isLeaving && !toldOfDeletionAt.has(pod.uid)) toldOfDeletionAt.set(pod.uid, clock.monotonic());
    if (pod.exists) feed.put(served(pod));
    else feed.remove(served(pod));
  }

  const agentClock = {
    ...clock,
    after(ms: number, callback: () => void) {
      if (alive.signal.aborted) return () => {};
      const cancel = clock.after(ms, () => (timers.delete(cancel), callback()));
      timers.add(cancel);
      return () => (timers.delete(cancel), cancel());
    },
  };

  const complain = (message: string, fields) =>
    world.expect(alive.signal.aborted, `no error is logged: ${message} ${fields?.error}`);
  const agent = createAgent({
    clock: agentClock,
    log: { debug() {}, info() {}, warn() {}, error: complain },
    backoff: { initialMs: 1000, maxMs: 4000 },
    plugins: [
      readinessPolicies(),
      garbageCollection({ periodMs: 30_000 }),
      {
        name: 'world',
        runtime,
        setup: () => faulty(world.setup, 'failing-setup'),
        checkpoints: faulty(world.disk, 'failing-disk'),
        statusSinks: [sink(0), sink(1)],
        probeHandlers: {
          async httpGet({ path }) {
            const pod = pods.get(path.slice(1));
            const isSick = world.isOn(`${pod.uid} pod`);
            pod.podProbeFailed ||= isSick;
            return { status: isSick ? 'failure' : 'success' };
          },
        },
        observe({ type, pod, instanceId, cause }) {
          if (type !== 'stop' || alive.signal.aborted) return;
          world.note(`condemn ${instanceId}: ${cause.kind}`);
          onCondemned(world, world.lifeOf(pod.uid, instanceId), cause, toldOfDeletionAt.get(pod.uid));
        },
        sources: [
          {
            name: 'api',
            start: (given) =>
              void agentClock.after(sourceSilentMs, () => {
                feed = given;
                world.note('the source reports');
                feed.replace([...pods.values()].filter(({ exists }) => exists).map(served));
                for (const pod of pods.values()) if (pod.isLeaving) toldOfDeletionAt.set(pod.uid, clock.monotonic());
              }),
          },
        ],
      },
    ],
  });
  void agent.start();

  return {
    agent,
    tell,
    isAlive: () => !alive.signal.aborted,
    /** With nothing, it calls off a death that has not come. */
    doom: (death?) => (death?.at === 'now' ? die(death) : (doom = death && { ...death })),
  };
}

function summarize({ initContainerStatuses = [], containerStatuses = [] }) {
  const one = ({ name, state, started, ready, restartCount }) =>
    `${name}#${restartCount} ${state.waiting?.reason ?? state.terminated?.reason ?? (ready ? 'ready' : started ? 'started' : 'running')}`;
  return [...initContainerStatuses, ...containerStatuses].map(one).join(', ');
}
