import { formatTimestamp } from '@podwright/pod-model';
import { incarnate } from './incarnation.test-kit';
import { whenSettled } from './invariants.test-kit';
import { createWorld, declared } from './world.test-kit';

/** Longer than a lost hint, a retry, a hook and a grace period take one after another. */
const SETTLE_MS = 70_000;

/** Plays a scenario, lets the faults stop, then deletes every pod. Throws, with a trace, at the first breach. */
export async function simulate({ pods: drawn, history, luck }) {
  const world = createWorld(luck);
  const { clock, machine } = world;
  const { signal } = new AbortController();
  const slots = drawn.map((one, index) => world.addPod(one, `pod${index}`));
  let life = incarnate(world, 0, revive);

  function revive({ downMs, sourceSilentMs }) {
    clock.after(downMs, () => {
      for (const pod of world.pods.values()) {
        pod.mayHaveForgotten ||= world.hasDiskFailed;
        pod.mayHaveSkippedHooks ||= world.hasDiskFailed;
      }
      life = incarnate(world, sourceSilentMs, revive);
    });
  }

  machine.runtime.watch((uid) => {
    for (const one of world.pods.get(uid).lives) if (one.instance.exit) one.exitedAt ??= clock.monotonic();
  }, signal);

  function remove(pod, grace = pod.drawn.grace) {
    const { metadata } = pod.manifest;
    metadata.deletionTimestamp ??= formatTimestamp(clock.now());
    metadata.deletionGracePeriodSeconds = Math.min(grace, metadata.deletionGracePeriodSeconds ?? Infinity);
    pod.isLeaving = true;
    pod.earliestDeadline = Math.min(pod.earliestDeadline, clock.monotonic() + Math.min(grace, pod.drawn.grace) * 1000);
    life.tell(pod);
  }

  async function happen(event) {
    const slot = event.pod % slots.length;
    const pod = slots[slot];
    const container = pod && declared(pod)[event.container % declared(pod).length];
    const newest = machine.containers(pod?.uid).findLast(({ instance }) => instance.name === container?.name);
    world.note(`${JSON.stringify(event)} ${container?.name ?? ''}`);
    switch (event.kind) {
      case 'exit':
        return newest?.exit(event.code);
      case 'sicken':
        return world.open(
          event.what === 'pod' ? `${pod.uid} pod` : `${pod.uid} ${container.name} ${event.what}`,
          event.forMs,
        );
      case 'new-image':
        container.image += '1';
        pod.hasNewImage = true;
        return life.tell(pod);
      case 'vanish':
        // An instance that nobody has heard of leaves no trace to go by.
        if (!JSON.stringify(pod.published[0] ?? {}).includes(`//${newest?.instance.id}"`)) return;
        pod.hasLostOne = true;
        return machine.runtime.removeContainer(newest.instance.id, signal);
      case 'lose-sandbox': {
        const [held] = await machine.runtime.list({ uid: pod.uid, signal });
        pod.lostSandboxes = new Set([...(pod.lostSandboxes ?? []), ...(held?.sandboxes.map(({ id }) => id) ?? [])]);
        pod.earliestDeadline = Math.min(pod.earliestDeadline, clock.monotonic() + pod.drawn.grace * 1000);
        return machine.loseSandbox(pod.uid);
      }
      case 'delete':
        return remove(pod, event.grace);
      case 'replace':
        pod.exists = false;
        remove(pod, 0);
        slots[slot] = world.addPod(pod.drawn, pod.manifest.metadata.name);
        return life.tell(slots[slot]);
      case 'fault':
        return world.open(event.what, event.forMs);
      case 'die':
        return life.isAlive() && life.doom(event);
      case 'clock-jump':
        // Across a restart only the wall clock can say how long the agent was away.
        if (history.some(([, { kind }]) => kind === 'die'))
          for (const one of world.pods.values()) one.mayHaveLostTime = true;
        return clock.jump(event.ms);
    }
  }

  async function pass(ms: number) {
    await clock.advance(ms);
    if (world.breaches.length > 0) throw new Error(`${world.breaches[0]}\n\n${world.trace.join('\n')}`);
  }

  for (const [afterMs, event] of history) {
    await pass(afterMs);
    await happen(event);
  }
  await pass(7000);
  world.note('faults stop');
  world.heal();
  life.doom();
  await pass(SETTLE_MS);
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
    life.agent.pods.list(),
  ];
  world.expect(left.flat().length === 0, `a deleted pod leaves nothing: ${left.map(({ length }) => length)}`);
  await life.agent.stop();
  world.expect(clock.pendingTimers() === 0, 'a stopped agent leaves no timer');
  await pass(0);
}
