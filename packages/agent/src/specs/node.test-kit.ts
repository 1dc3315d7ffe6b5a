import { containerStatusesOf, isConditionTrue } from '@podwright/pod-model';
import { createManualClock, memoryCheckpoints, memoryRuntime, memorySetup } from '@podwright/testing';
import { expect, onTestFinished } from 'vitest';
import { createAgent } from '../agent';

export { container, pod } from '@podwright/testing';

export const exits = (code, afterSeconds = 1) => ({ exits: { code, afterMs: afterSeconds * 1000 } });
export const lingers = (seconds, code = 0) => ({ onTerm: { code, afterMs: seconds * 1000 } });
/** A probe that passes unless its name is among the node's `failing`. */
export const probe = (name, timing = {}) => ({ httpGet: { port: 80, path: `/${name}` }, ...timing });
export const hang = () => new Promise(() => {});

/**
 * A real agent on the manual clock and the in-memory runtime, fed by a source named `api`. Times are in seconds.
 * `programs` is by container name. `setup` gets the real one and returns the methods to replace.
 */
export async function startNode(pods, options = {}) {
  const clock = createManualClock();
  const now = () => clock.monotonic() / 1000;
  const [journal, views, events, logs, activities] = [[], [], [], [], []];
  const note = (text) => journal.push(`${now()} ${text}`);
  const failing = new Set(options.failing);
  const asked = new Map([pods].flat().map((pod) => [pod.metadata.uid, pod]));
  const [firstUid] = asked.keys();
  const { memory, runtime } = recordedRuntime(clock, note, options);
  const setup = memorySetup();
  Object.assign(setup.podSetup, options.setup?.({ ...setup.podSetup }));
  let { checkpoints: store } = memoryCheckpoints();
  let feed;

  // Only the agent's own timers: those of the containers outlive it.
  const timers = new Set();
  const agentClock = {
    ...clock,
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

  async function boot({ silent, plugins = [], agent }) {
    const own = {
      name: 'test',
      runtime,
      probeHandlers: { httpGet: answer },
      checkpoints: {
        ...store,
        async save(checkpoint) {
          await node.onWrite?.(checkpoint);
          await store.save(checkpoint);
        },
      },
      sources: [{ name: 'api', start: (given) => void ((feed = given), silent || node.report()) }],
      statusSinks: [{ publish: (view) => void views.push({ ...view, at: now() }) }],
      eventSinks: [{ publish: (event) => events.push(event) }],
      observe: (activity) => activities.push({ ...activity, at: now() }),
      start: (host) => void (node.host = host),
    };
    const identity = { name: 'node-1', ips: ['127.0.0.1'] };
    node.agent = createAgent({ plugins: [own, setup, ...plugins], clock: agentClock, log, node: identity, ...agent });
    await node.agent.start();
    await clock.advance(0);
  }

  const node = {
    clock,
    now,
    note,
    memory,
    views,
    events,
    logs,
    activities,
    wait: (seconds) => clock.advance(seconds * 1000),
    checkpoints: () => store.load(),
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
      void node.agent.stop().then(() => (isStopped = true));
      feed = undefined;
      await clock.advance(0);
      for (let waited = 0; !isStopped && waited < 60; waited++) await node.wait(1);
      expect(isStopped, 'the agent stops').toBe(true);
      expect(timers.size, 'timers that the agent left').toBe(0);
    },
    /** The next agent. `silent`: it waits for `report()`. */
    async start(terms = {}) {
      if (terms.loseCheckpoints) store = memoryCheckpoints().checkpoints;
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

function recordedRuntime(clock, note, { programs = {} }) {
  const memory = memoryRuntime({ clock, program: ({ name }) => programs[name] });
  const real = memory.runtime;
  const nameOf = (id) => id.replace(/-\d+$/, '');
  const runtime = {
    ...real,
    startContainer: (id, signal) => (note(`start ${nameOf(id)}`), real.startContainer(id, signal)),
    stopContainer: (id, options) => (note(`term ${nameOf(id)}`), real.stopContainer(id, options)),
  };
  return { memory, runtime };
}
