import { formatTimestamp, hasEnded } from '@podwright/pod-model';
import { startAgent } from './agent-run.test-kit';
import { whenSettled } from './invariants.test-kit';
import { cpuOf } from './scenario.test-kit';
import { createWorld, declared } from './world.test-kit';

/** Longer than a lost hint, a retry, a hook and a grace period take one after another. */
const SETTLE_MS = 70_000;
/** Longer than the agent ever waits between two steps, which is for its periodic list of the runtime. */
const QUIET_MS = 21_000;

/** Plays a scenario, lets the faults stop, then deletes every pod. Throws, with a trace, at the first breach. */
export async function simulate({ pods: drawn, history, firstDeath, luck }) {
  const world = createWorld(luck);
  const { clock, machine } = world;
  const { signal } = new AbortController();
  const slots = drawn.map((one, index) => world.addPod(one, `pod${index}`));
  let run = startAgent(world, 0, restart);
  run.planDeath(firstDeath);

  function restart({ downMs, sourceSilentMs }) {
    clock.after(downMs, () => {
      for (const pod of world.pods.values()) {
        pod.mayHaveForgotten ||= world.hasDiskFailed;
        pod.mayHaveSkippedHooks ||= world.hasDiskFailed;
      }
      run = startAgent(world, sourceSilentMs, restart);
    });
  }

  machine.runtime.watch((uid) => {
    for (const one of world.pods.get(uid).instances) if (one.instance.exit) one.exitedAt ??= clock.monotonic();
  }, signal);

  function mayStopWithin(pod, grace = Infinity) {
    pod.earliestDeadline = Math.min(pod.earliestDeadline, clock.monotonic() + Math.min(grace, pod.drawn.grace) * 1000);
  }

  function remove(pod, grace = pod.drawn.grace) {
    const { metadata } = pod.manifest;
    if (pod.drawn.static) pod.exists = false;
    metadata.deletionTimestamp ??= formatTimestamp(clock.now());
    metadata.deletionGracePeriodSeconds = Math.min(grace, metadata.deletionGracePeriodSeconds ?? Infinity);
    pod.isLeaving = true;
    mayStopWithin(pod, grace);
    run.tell(pod);
  }

  async function happen(event) {
    const slot = event.pod % slots.length;
    const pod = slots[slot];
    const container = pod && declared(pod)[event.container % declared(pod).length];
    const newest = machine.containers(pod?.uid).findLast(({ instance }) => instance.name === container?.name);
    world.note(`${JSON.stringify(event)} ${container?.name ?? ''}`);
    if (event.death && run.isAlive()) run.planDeath(event.death);
    switch (event.kind) {
      case 'exit':
        return newest?.exit(event.code);
      case 'fail':
        return world.open(
          event.what === 'pod' ? `${pod.uid} pod` : `${pod.uid} ${container.name} ${event.what}`,
          event.forMs,
        );
      case 'new-image':
        container.image += '1';
        pod.hasNewImage = true;
        return run.tell(pod);
      case 'vanish':
        // An instance that nobody has heard of leaves no trace to go by.
        if (!JSON.stringify(pod.published[0] ?? {}).includes(`//${newest?.instance.id}"`)) return;
        pod.hasLostOne = true;
        return machine.runtime.removeContainer(newest.instance.id, signal);
      case 'lose-sandbox': {
        const [held] = await machine.runtime.list({ uid: pod.uid, signal });
        pod.lostSandboxes = new Set([...(pod.lostSandboxes ?? []), ...(held?.sandboxes.map(({ id }) => id) ?? [])]);
        mayStopWithin(pod);
        return machine.loseSandbox(pod.uid);
      }
      case 'delete':
        return remove(pod, event.grace);
      case 'replace':
        pod.exists = false;
        remove(pod, 0);
        slots[slot] = world.addPod(pod.drawn, pod.manifest.metadata.name);
        return run.tell(slots[slot]);
      case 'move-away-and-back':
        if (!pod.drawn.static || pod.isLeaving) return;
        pod.wasMovedAway = true;
        mayStopWithin(pod);
        for (const exists of [false, true]) run.tell(Object.assign(pod, { exists }));
        return;
      case 'evict':
        mayStopWithin(pod, event.grace);
        return void run.evict(pod, event.grace);
      case 'second-source':
        return run.contest(pod);
      case 'resize':
        // Neither an init container nor a static pod can be resized.
        if (!container.resources || pod.drawn.static) return;
        // Admission here does not count CPU, so a pod asks for too much only once it is past it.
        if (event.millicores > 8000 && pod.instances.length === 0) return;
        container.resources = cpuOf(event.millicores);
        pod.wasResized = true;
        return run.tell(pod);
      case 'fault':
        return world.open(event.what, event.forMs);
      case 'die':
        return run.isAlive() && run.planDeath(event);
      case 'clock-jump':
        // Across a restart only the wall clock can say how long the agent was away.
        if (firstDeath || history.some(([, { kind, death }]) => kind === 'die' || death))
          for (const one of world.pods.values()) one.mayHaveLostTime = true;
        return clock.jump(event.ms);
    }
  }

  async function pass(ms: number) {
    await clock.advance(ms);
    if (world.breaches.length > 0) throw new Error(`${world.breaches[0]}\n\n${world.trace.join('\n')}`);
  }

  /** Lets time pass until nothing happens any more. */
  async function settle() {
    const end = clock.monotonic() + SETTLE_MS;
    const quietAt = () => Math.min(end, world.lastNoteAt() + QUIET_MS);
    while (clock.monotonic() < quietAt()) await pass(quietAt() - clock.monotonic());
  }

  for (const [afterMs, event] of history) {
    await pass(afterMs);
    await happen(event);
  }
  await pass(7000);
  world.note('faults stop');
  world.heal();
  run.planDeath();
  await settle();
  // A static pod that has failed gets its next try from the next agent.
  if (
    slots.some((pod) => pod.drawn.static && !pod.isLeaving && hasEnded(pod.published[0]) && pod.published[0].reason)
  ) {
    run.planDeath({ at: 'now', downMs: 0, sourceSilentMs: 0 });
    await settle();
  }
  for (const pod of world.pods.values()) {
    if (pod.isLeaving) world.expect(!pod.exists, 'a deleted pod goes');
    else whenSettled(world, pod);
  }

  for (const pod of world.pods.values()) if (!pod.isLeaving) remove(pod);
  await pass(15_000);
  const left = [
    await machine.runtime.list({ signal }),
    await world.setup.list(),
    await world.disk.load(),
    run.agent.pods.list(),
  ];
  world.expect(left.flat().length === 0, `a deleted pod leaves nothing: ${left.map(({ length }) => length)}`);
  await run.agent.stop();
  world.expect(clock.pendingTimers() === 0, 'a stopped agent leaves no timer');
  await pass(0);
}
