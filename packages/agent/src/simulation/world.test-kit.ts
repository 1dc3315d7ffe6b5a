// The truth that the agent is judged against: what was asked for, what ran, and what each probe answered.
import { sleep } from '@podwright/contracts';
import { createManualClock, memoryCheckpoints, memoryRuntime, memorySetup } from '@podwright/testing';
import { manifestOf } from './scenario.test-kit';

export const isSidecar = (name: string) => name.startsWith('s');
export const isRegular = (name: string) => name.startsWith('c');
export const declared = ({ manifest: { spec } }) => [...spec.initContainers, ...spec.containers];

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
        const life = pod.lives.findLast(({ instance }) => instance.name === name && instance.attempt === attempt);
        if (traits[what] > 1) await sleep(clock, traits[what], signal);
        const isSick = isOn(`${pod.uid} ${name} ${what}`);
        (isSick ? life.failed : life.passed).add(what);
        if (isSick && life.passed.has(what)) life.relapsed.add(what);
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
    isOn,
    machine: memoryRuntime({ clock, program }),
    setup: memorySetup().podSetup,
    disk: memoryCheckpoints().checkpoints,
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
    lifeOf: (uid: string, id?: string) => pods.get(uid).lives.find(({ instance }) => instance.id === id),
    addPod(drawn, name: string) {
      const uid = `${name}-${pods.size}`;
      const pod = {
        uid,
        drawn,
        manifest: manifestOf(drawn, name, uid),
        exists: true,
        /** Each instance that was created, with the probes and hooks that have passed and failed in it. */
        lives: [],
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

export type World = ReturnType<typeof createWorld>;
