import { containerStatusesOf, isConditionTrue } from '@podwright/pod-model';
import { createProber } from '@podwright/prober';
import { createResultsCache } from '@podwright/results-cache';
import { createEventRecorder, createStatusManager } from '@podwright/status-manager';
import { container, createManualClock, memoryRuntime, memorySetup } from '@podwright/testing';
import { expect, onTestFinished } from 'vitest';
import { createPodWorkers } from '../pool/pod-workers';

export { container, pod, sidecar } from '@podwright/testing';

export const POLICIES = ['Always', 'OnFailure', 'Never'];
/** A container in each of the two places where it can have probes and hooks. A sidecar gets an idle neighbour. */
export const ROLES = [
  ['a regular container', (subject) => ({ containers: [subject] })],
  [
    'a sidecar',
    (subject) => ({ initContainers: [{ ...subject, restartPolicy: 'Always' }], containers: [container('main')] }),
  ],
];

export const exits = (code, afterSeconds = 1) => ({ exits: { code, afterMs: afterSeconds * 1000 } });
export const lingers = (seconds, code = 0) => ({ onTerm: { code, afterMs: seconds * 1000 } });
export const STUBBORN = { onTerm: 'ignore' };
export const run = (...command) => ({ exec: { command } });
/** A probe that passes unless the test has called `fail(name)`. */
export const probe = (name, timing = {}) => ({ httpGet: { port: 80, path: `/${name}` }, ...timing });
export const hang = () => new Promise(() => {});

/**
 * Pod workers with the real prober and status manager, on the manual clock and the in-memory runtime. Times are in
 * seconds. The pods come from one source, named `api` unless `source` says otherwise. `otherSources` has, by name, the
 * pods of more: one with `undefined` is silent. `programs` is by container name, and a function there gets the attempt.
 * `runtime` and `setup` get the real thing and return the members to replace. A command is `true`, `false` or
 * `sleep N`, unless a program has an `exec` of its own. `workers` and `prober` are further options of those two.
 * `busyMs` gives how long the agent has spent computing, which its clock adds.
 */
export async function startNode(pods, options = {}) {
  const clock = createManualClock();
  const now = () => clock.monotonic() / 1000;
  const [journal, views, events, logs, activities, writes] = [[], [], [], [], [], []];
  const note = (text) => journal.push(`${now()} ${text}`);
  const failing = new Set(options.failing);
  const asked = new Map([pods].flat().map((pod) => [pod.metadata.uid, pod]));
  const [firstUid] = asked.keys();
  const { memory, runtime } = recordedRuntime(clock, note, options);
  const setup = memorySetup();
  Object.assign(setup.podSetup, options.setup?.({ ...setup.podSetup }));
  const disk = { pods: new Map(), node: undefined };
  let feed, life;

  // Only the agent's own timers: those of the containers outlive it.
  const timers = new Set();
  const agentClock = {
    ...clock,
    monotonic: () => clock.monotonic() + (options.busyMs?.() ?? 0),
    after(ms, callback) {
      const cancel = clock.after(ms, () => (timers.delete(cancel), callback()));
      timers.add(cancel);
      return () => (timers.delete(cancel), cancel());
    },
  };
  const logAs = (level) => (message, fields) => logs.push({ level, message, ...fields });
  const log = { debug() {}, info() {}, warn: logAs('warn'), error: logAs('error') };
  const answer = async ({ path }) =>
    failing.has(path.slice(1)) ? { status: 'failure', output: 'sick' } : { status: 'success' };

  /** Writes each change through to `disk`, as JSON, once `node.onWrite` lets it. */
  function openCheckpoints(signal) {
    const open = new Map([...disk.pods].map(([uid, json]) => [uid, JSON.parse(json)]));
    const queued = new Map();
    let last = Promise.resolve();
    async function write(uid) {
      queued.delete(uid);
      const json = JSON.stringify(open.get(uid));
      await node.onWrite?.();
      writes.push(uid);
      if (json) disk.pods.set(uid, json);
      else disk.pods.delete(uid);
    }
    function flush(uid) {
      if (!queued.has(uid) && !signal.aborted) queued.set(uid, (last = last.then(() => write(uid)).catch(() => {})));
      return queued.get(uid);
    }
    return {
      restored: [...open.values()],
      keep(source, pod) {
        const known = open.get(pod.metadata.uid);
        open.set(pod.metadata.uid, { sections: {}, ...known, source, pod });
        if (known) void flush(pod.metadata.uid);
      },
      drop: async (uid) => (open.delete(uid), flush(uid)),
      section: (owner) => ({
        get: (uid) => open.get(uid)?.sections[owner],
        async set(uid, value) {
          if (open.has(uid)) open.get(uid).sections[owner] = value;
          await flush(uid);
        },
      }),
    };
  }

  async function boot({ silent, published, source = 'api', otherSources = {}, policies, ...terms }) {
    if (published) for (const [uid, pod] of asked) asked.set(uid, { ...pod, status: node.status(uid) });
    life = new AbortController();
    const shared = { clock: agentClock, log };
    const checkpoints = openCheckpoints(life.signal);
    const results = createResultsCache();
    const handlers = terms.probeHandlers ?? { httpGet: answer };
    const ips = terms.nodeIps ?? ['127.0.0.1'];
    node.state = checkpoints.section('plugin');
    node.pods = createStatusManager({
      ...shared,
      signal: life.signal,
      hostIps: ips,
      state: checkpoints.section('status-manager'),
      sinks: [{ publish: (view) => void views.push({ ...view, at: now() }) }],
    });
    node.workers = createPodWorkers({
      ...shared,
      runtime,
      results,
      policies,
      checkpoints,
      nodeState: {
        get: () => disk.node && JSON.parse(disk.node),
        set: async (value) => void (disk.node = JSON.stringify(value)),
      },
      node: { name: 'node-1', ips },
      setup: setup.podSetup,
      status: node.pods,
      sources: [source, ...Object.keys(otherSources)],
      prober: createProber({ ...shared, cache: results, handlers, ...terms.prober }),
      recordEvent: createEventRecorder({
        ...shared,
        nodeName: 'node-1',
        sinks: [{ publish: (event) => events.push(event) }],
      }).record,
      observe: (activity) => activities.push({ ...activity, at: now() }),
      ...terms.workers,
    });
    for (const restored of checkpoints.restored) node.pods.recall(restored.source, restored.pod);
    node.workers.start();
    feed = node.workers.feed(source);
    if (!silent) node.report();
    for (const [name, pods] of Object.entries(otherSources)) if (pods) node.workers.feed(name).replace(pods);
    await clock.advance(0);
  }

  const node = {
    clock,
    now,
    note,
    memory,
    disk,
    setup: setup.podSetup,
    views,
    events,
    logs,
    activities,
    writes,
    wait: (seconds) => clock.advance(seconds * 1000),
    fail: (name) => failing.add(name),
    heal: (name) => failing.delete(name),
    checkpoints: () => [...disk.pods.values()].map((json) => JSON.parse(json)),
    /** What happened in the runtime, as lines such as `3 term app`. */
    story: (pattern = /./) => journal.filter((line) => pattern.test(line)),
    instance: (name) => memory.containers().findLast(({ instance }) => instance.name === name),
    held: () => memory.runtime.list({ signal: new AbortController().signal }),
    /** The messages of the events with this reason. */
    said: (reason) => events.filter((event) => event.reason === reason).map(({ message }) => message),
    probedAt: (kind) => activities.filter((activity) => activity.kind === kind).map(({ at }) => at),

    view: (uid = firstUid) => views.findLast(({ pod }) => pod.metadata.uid === uid),
    status: (uid) => node.view(uid)?.pod.status,
    container: (name, uid) => containerIn(node.status(uid), name),
    condition: (type) => node.status().conditions.find((condition) => condition.type === type),
    isReady: (uid) => isConditionTrue(node.status(uid), 'Ready'),
    restartCounts: () => Object.fromEntries(containerStatusesOf(node.status()).map((c) => [c.name, c.restartCount])),
    /** Each change in what `read` makes of the published statuses, as lines such as `15 true`. */
    changes(read) {
      const lines = views.map(({ at, pod }) => [at, read(pod.status, (name) => containerIn(pod.status, name))]);
      return lines.filter(([, value], i) => i === 0 || value !== lines[i - 1][1]).map(([at, v]) => `${at} ${v}`);
    },
    readiness: () => node.changes((status) => isConditionTrue(status, 'Ready')),

    report() {
      feed.replace([...asked.values()]);
    },
    async put(pod) {
      asked.set(pod.metadata.uid, pod);
      feed?.put(pod);
      await clock.advance(0);
    },
    edit(change, uid = firstUid) {
      const pod = structuredClone(asked.get(uid));
      change(pod);
      return node.put(pod);
    },
    setImage: (name, image) =>
      node.edit(({ spec }) => {
        [...(spec.initContainers ?? []), ...spec.containers].find((c) => c.name === name).image = image;
      }),
    /** As `kubectl delete` begins: the pod stays with its source. */
    delete: (graceSeconds) =>
      node.edit(({ metadata, spec }) => {
        metadata.deletionTimestamp = new Date(clock.now()).toISOString();
        metadata.deletionGracePeriodSeconds = graceSeconds ?? spec.terminationGracePeriodSeconds;
      }),
    async remove(uid = firstUid) {
      feed?.remove(asked.get(uid));
      asked.delete(uid);
      await clock.advance(0);
    },

    async stop() {
      let isStopped = false;
      void node.workers.stop().then(() => (isStopped = true));
      feed = undefined;
      await clock.advance(0);
      for (let waited = 0; !isStopped && waited < 60; waited++) await node.wait(1);
      life.abort();
      await clock.advance(0);
      expect(isStopped, 'the agent stops').toBe(true);
      expect(timers.size, 'timers that the agent left').toBe(0);
    },
    /** The next agent. `published`: its source gives pods their last status. `silent`: it waits for `report()`. */
    async start(terms = {}) {
      if (terms.loseCheckpoints) disk.pods.clear();
      await boot({ ...options, silent: false, ...terms });
    },
    async restart(terms) {
      await node.stop();
      await node.start(terms);
    },
  };

  onTestFinished(async () => {
    await node.stop();
    expect(logs.filter(({ message }) => /worker failed|could not be taken up/.test(message))).toEqual([]);
  });
  await boot(options);
  return node;
}

const containerIn = (status, name) => containerStatusesOf(status).find((candidate) => candidate.name === name);

function recordedRuntime(clock, note, { programs = {}, pull, images, runtime: replace }) {
  async function exec([word, seconds]) {
    if (word === 'sleep') await new Promise((resolve) => clock.after(seconds * 1000, resolve));
    return word === 'false' ? { exitCode: 1, output: 'no' } : { exitCode: 0, output: '' };
  }
  function program({ name, attempt }) {
    const own = programs[name];
    return { exec, ...(typeof own === 'function' ? own(attempt) : own) };
  }
  const memory = memoryRuntime({ clock, pull, images, program });
  const real = memory.runtime;
  const nameOf = (id) => id.replace(/-\d+$/, '');
  const exited = new Set();
  real.watch(() => {
    for (const { id, name, exit } of memory.containers().map(({ instance }) => instance)) {
      if (exit && !exited.has(id)) note(`exit ${name} ${exit.code}`);
      if (exit) exited.add(id);
    }
  }, new AbortController().signal);
  const recorded = {
    ...real,
    startContainer: (id, signal) => (note(`start ${nameOf(id)}`), real.startContainer(id, signal)),
    stopContainer(id, options) {
      note(`${options.graceMs > 0 ? 'term' : 'kill'} ${nameOf(id)}`);
      return real.stopContainer(id, options);
    },
    exec: (id, command, options) => (note(`exec ${nameOf(id)} ${command.join(' ')}`), real.exec(id, command, options)),
  };
  return { memory, runtime: { ...recorded, ...replace?.(recorded, clock) } };
}
