// One run of the agent. Everything that it touches is wrapped, to be watched, made faulty, and cut off when it dies.
import { setMaxListeners } from 'node:events';
import { onAbort, PodwrightError, sleep } from '@podwright/contracts';
import { garbageCollection } from '@podwright/node';
import { podAmountOf } from '@podwright/pod-model';
import { readinessPolicies } from '@podwright/readiness-policies';
import { createAgent } from '../agent';
import { afterResize, beforeExec, beforeStart, beforeStop, onMarkedForKill, onPublished } from './invariants.test-kit';
import { mayBeEnding, type World } from './world.test-kit';

const never = () => new Promise<never>(() => {});

export function startAgent(world: World, sourceSilentMs: number, onDeath: (death) => void) {
  const { clock, machine, pods } = world;
  const alive = new AbortController();
  setMaxListeners(0, alive.signal);
  const timers = new Set<() => void>();
  const toldOfDeletionAt = new Map<string, number>();
  const feeds = {};
  let host;
  let plannedDeath;

  function die(death) {
    world.note('the agent dies');
    alive.abort();
    for (const cancel of timers) cancel();
    onDeath(death);
  }

  /** Makes one call across the boundary, unless the agent dies first. If it dies, the call never returns. */
  async function cross(name: string, effect: () => unknown) {
    if (alive.signal.aborted) return never();
    const death =
      plannedDeath && [name, 'any'].includes(plannedDeath.at) && plannedDeath.skip-- === 0 ? plannedDeath : undefined;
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
    for (const pod of pods.values()) if (world.instanceOf(pod.uid, id)) return [pod, world.instanceOf(pod.uid, id)];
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
        pods.get(uid).instances.push({ instance, passed: new Set(), failed: new Set(), relapsed: new Set() });
        return id;
      }),
    startContainer: (id, signal) =>
      runtimeCall('startContainer', signal, async (inner) => {
        const [pod, tracked] = find(id);
        const [held] = await real.list({ uid: pod.uid, signal: inner });
        const isInReadySandbox = held?.sandboxes.some(
          (sandbox) => sandbox.id === tracked.instance.sandboxId && sandbox.state === 'ready',
        );
        world.note(`startContainer ${id}`);
        if (tracked.instance.state === 'created' && isInReadySandbox && held.instances.some((other) => other.id === id))
          beforeStart(world, pod, tracked);
        world.expect(
          alive.signal.aborted || world.hasDiskFailed || host.state.get(pod.uid),
          'what admission stored is kept',
        );
        const isCreated = tracked.instance.state === 'created';
        await real.startContainer(id, inner);
        // containerd kills a process that it has just begun if its caller has gone.
        if (isCreated && alive.signal.aborted && world.roll(2) === 0)
          machine
            .containers(pod.uid)
            .find(({ instance }) => instance.id === id)
            ?.exit(128, 'StartError');
      }),
    updateResources(id, resources, signal) {
      const [pod, tracked] = find(id);
      const serial = (tracked.updates = (tracked.updates ?? 0) + 1);
      return runtimeCall('updateResources', signal, async (inner) => {
        // A daemon takes the calls for one container in order.
        if (serial < tracked.lastUpdate) return;
        tracked.lastUpdate = serial;
        world.note(`updateResources ${id} to ${resources.cpuQuotaMicros / 100}`);
        await real.updateResources(id, resources, inner);
        afterResize(world, pod);
      });
    },
    stopContainer(id, { graceMs, signal }) {
      const [pod, tracked] = find(id);
      world.expect(graceMs >= 2000 || tracked.instance.state !== 'running', 'SIGTERM comes first, with two seconds');
      if (tracked.instance.state === 'running' && !alive.signal.aborted) beforeStop(world, pod, tracked);
      return runtimeCall('stopContainer', signal, (inner) => {
        world.note(`stopContainer ${id} in ${graceMs}`);
        tracked.wasKilledByProbe ||= tracked.isMarkedByProbe && tracked.instance.state === 'running';
        return real.stopContainer(id, { graceMs, signal: inner });
      });
    },
    exec(id, command, { signal }) {
      const [pod, tracked] = find(id);
      if (!alive.signal.aborted) beforeExec(world, pod, tracked, command[0], toldOfDeletionAt.get(pod.uid));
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

  /** As the real setup does, it sets a pod's cgroup at the first `prepare` of a run, and at each `resize`. */
  function watchedSetup() {
    const [busy, prepared] = [new Set(), new Set()];
    function setCgroup({ metadata: { uid }, ...rest }) {
      pods.get(uid).cgroupMillicores = podAmountOf(rest, 'limits', 'cpu');
      if (prepared.has(uid)) world.note(`resize ${uid} to ${pods.get(uid).cgroupMillicores}`);
      afterResize(world, pods.get(uid));
    }
    const effects = {
      ...world.setup,
      async prepare(pod) {
        const { uid } = pod.metadata;
        // It does not heed its signal, as a mount that is under way does not.
        if (world.isOn('slow-setup')) await sleep(agentClock, 3000);
        if (!prepared.has(uid)) setCgroup(pod);
        prepared.add(uid);
        return world.setup.prepare(pod);
      },
      resize: async (pod) => setCgroup(pod),
      release: async (uid) => void prepared.delete(uid),
    };
    const setup = { ...faulty(effects, 'failing-setup'), containerResources: world.setup.containerResources };
    for (const name of ['prepare', 'resize', 'release', 'remove']) {
      const call = setup[name];
      setup[name] = (subject, ...rest) => {
        const uid = subject.metadata?.uid ?? subject;
        world.expect(!busy.has(uid) || alive.signal.aborted, "calls to a pod's setup do not overlap");
        busy.add(uid);
        return call(subject, ...rest).finally(() => busy.delete(uid));
      };
    }
    return setup;
  }

  const awaitingAdmission = new Map();
  const admission = {
    reject: ({ pod: { metadata } }) => void awaitingAdmission.set(metadata.uid, clock.monotonic()),
    async admit(soFar, { pod: { metadata }, source, signal }) {
      const pod = pods.get(metadata.uid);
      world.expect(source === pod.source, 'admission is told the true source');
      await host.state.set(pod.uid, 'reserved');
      if (pod.drawn.isAdmittedSlowly) {
        await sleep(agentClock, 4000, signal);
        for (const [uid, since] of awaitingAdmission) {
          const hasWaited = clock.monotonic() - since >= 4000 && !mayBeEnding(pods.get(uid)) && !world.hasDiskFailed;
          world.expect(!hasWaited || host.pods.get(uid), 'a pod that waits for admission has a status');
        }
      }
      if (pod.drawn.static !== 'rejected' || pod.wasRejected) return soFar;
      pod.wasRejected = true;
      return { reason: 'OutOfpods', message: 'no room' };
    },
  };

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
        // A watch may skip versions, but not the last.
        const isEchoed = which === 0 && pod.source === 'api' && (stage === 'finished' || world.roll(4) === 0);
        if (isEchoed) queueMicrotask(() => tell(pod));
      }),
  });

  const served = (pod) => ({
    ...JSON.parse(JSON.stringify(pod.manifest)),
    status: pod.source === 'api' ? pod.published[0] : undefined,
  });

  function tell(pod) {
    const feed = feeds[pod.source];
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
        setup: () => watchedSetup(),
        ...admission,
        start(given) {
          host = given;
          host.nodeReport.set({ capacity: { cpu: 8 }, allocatable: { cpu: 8 } });
        },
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
          world.note(`mark for kill ${instanceId}: ${cause.kind}`);
          onMarkedForKill(world, world.instanceOf(pod.uid, instanceId), cause, toldOfDeletionAt.get(pod.uid));
        },
        sources: ['api', 'file', 'second'].map((name) => ({
          name,
          start: (feed) =>
            void agentClock.after(name === 'api' ? sourceSilentMs : 0, () => {
              feeds[name] = feed;
              const own = [...pods.values()].filter(({ source }) => source === name);
              world.note(`the source ${name} reports`);
              feed.replace(own.filter(({ exists }) => exists).map(served));
              for (const pod of own) if (pod.isLeaving) toldOfDeletionAt.set(pod.uid, clock.monotonic());
            }),
        })),
      },
    ],
  });
  void agent.start();

  return {
    agent,
    tell,
    async evict(pod, graceSeconds) {
      if (alive.signal.aborted || !host?.pods.get(pod.uid)?.pod.status.startTime) return;
      pod.mayBeEvicted = true;
      await host.evictPod(pod.uid, { reason: 'Evicted', message: 'no memory', disruptionTarget: true, graceSeconds });
      if (alive.signal.aborted) return;
      pod.wasEvicted = true;
      const isRunning = ({ instance }) => instance.state === 'running';
      world.expect(pod.drawn.static || !pod.instances.some(isRunning), 'nothing of an evicted pod runs');
    },
    /** Another source gives a pod of this name, and takes it away again. */
    contest(pod) {
      if (alive.signal.aborted || mayBeEnding(pod) || pod.wasRejected || !feeds[pod.source]) return;
      const rival = { metadata: { ...pod.manifest.metadata }, spec: { containers: [{ name: 'rival' }] } };
      feeds.second?.put(rival);
      feeds.second?.remove(rival);
    },
    isAlive: () => !alive.signal.aborted,
    /** With nothing, it calls off a death that has not come. */
    planDeath: (death?) => (death?.at === 'now' ? die(death) : (plannedDeath = death && { ...death })),
  };
}

function summarize({ initContainerStatuses = [], containerStatuses = [] }) {
  const one = ({ name, state, started, ready, restartCount }) =>
    `${name}#${restartCount} ${state.waiting?.reason ?? state.terminated?.reason ?? (ready ? 'ready' : started ? 'started' : 'running')}`;
  return [...initContainerStatuses, ...containerStatuses].map(one).join(', ');
}
