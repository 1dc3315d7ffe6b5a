// The truth that the agent is judged against: what was asked for, what ran, and what each probe answered.
import { sleep } from '@podwright/contracts';
import { createManualClock, memoryRuntime, memorySetup } from '@podwright/testing';
import { manifestOf } from './scenario.test-kit';

export const isSidecar = (name: string) => name.startsWith('s');
export const isRegular = (name: string) => name.startsWith('c');
export const declared = ({ manifest: { spec } }) => [...spec.initContainers, ...spec.containers];

/** Whether it may have begun to terminate for a reason other than its containers' exits. */
export const mayBeEnding = (pod) => pod.isLeaving || pod.mayBeEvicted || pod.wasMovedAway;

export function createWorld(luck: number) {
  const clock = createManualClock();
  /** Every pod there has been, by UID. */
  const pods = new Map();
  const windows = new Map<string, number>();
  const breaches: string[] = [];
  const trace: string[] = [];
  let dice = luck;

  const isOn = (window: string) => clock.monotonic() < (windows.get(window) ?? 0);
  const note = (what: string) => trace.push(`${clock.monotonic()} ${what}`);

  function program({ name, attempt, sandbox }) {
    const pod = pods.get(sandbox.pod.uid);
    if (name.startsWith('i')) return { exits: { afterMs: 400, code: 0 } };
    const traits = (isSidecar(name) ? pod.drawn.inits : pod.drawn.containers)[name.slice(1)];
    return {
      onTerm: { afterMs: traits.termMs, code: traits.termCode },
      async exec([what], signal) {
        const tracked = pod.instances.findLast(
          ({ instance }) => instance.name === name && instance.attempt === attempt,
        );
        if (traits[what] > 1) await sleep(clock, traits[what], signal);
        const isSick = isOn(`${pod.uid} ${name} ${what}`);
        (isSick ? tracked.failed : tracked.passed).add(what);
        if (isSick && tracked.passed.has(what)) tracked.relapsed.add(what);
        return { exitCode: isSick ? 1 : 0, output: '' };
      },
    };
  }

  return {
    clock,
    pods,
    breaches,
    trace,
    note,
    lastNoteAt: () => parseFloat(trace.at(-1)),
    isOn,
    machine: memoryRuntime({ clock, program }),
    setup: memorySetup().podSetup,
    disk: lazyDisk(),
    /** Once the disk has failed, the agent is allowed to have forgotten. */
    hasDiskFailed: false,
    open: (window: string, ms: number) => windows.set(window, clock.monotonic() + ms),
    heal: () => windows.clear(),
    /** A whole number below `bound`. */
    roll: (bound: number) => ((dice = (Math.imul(dice, 1664525) + 1013904223) >>> 0), (dice >>> 8) % bound),
    expect(holds: unknown, rule: string) {
      if (!holds) breaches.push(rule);
      if (!holds) note(`BREACH ${rule}`);
    },
    instanceOf: (uid: string, id?: string) => pods.get(uid).instances.find(({ instance }) => instance.id === id),
    addPod(drawn, name: string) {
      if (drawn.static) drawn = { ...drawn, restartPolicy: 'Always' };
      const uid = `${name}-${pods.size}`;
      const pod = {
        uid,
        drawn,
        source: drawn.static ? 'file' : 'api',
        manifest: manifestOf(drawn, name, uid),
        exists: true,
        /** Each instance that was created, with the probes and hooks that have passed and failed in it. */
        instances: [],
        /** The last status that each of the two sinks took. */
        published: [],
        /** No grace period can run out before this. */
        earliestDeadline: Infinity,
      };
      pods.set(uid, pod);
      return pod;
    },
  };
}

/** Checkpoints are written far more often than read, so these become JSON only when they are loaded. */
function lazyDisk() {
  const saved = new Map();
  return {
    load: async () => JSON.parse(JSON.stringify([...saved.values()])),
    save: async (checkpoint) => void saved.set(checkpoint.pod.metadata.uid, checkpoint),
    remove: async (uid) => void saved.delete(uid),
  };
}

export type World = ReturnType<typeof createWorld>;
