// What must hold at every moment, checked where the agent touches the world.
import { containerStatusesOf, hasEnded, instanceIdOf, isConditionTrue } from '@podwright/pod-model';
import { declared, isRegular, isSidecar, type World } from './world.test-kit';

const isRunning = ({ instance }) => instance.state === 'running';
const specOf = (pod, name: string) => declared(pod).find((container) => container.name === name);
const positionOf = (pod, name: string) => declared(pod).findIndex((container) => container.name === name);

function hasStarted(pod, { instance, passed }) {
  const { startupProbe, lifecycle } = specOf(pod, instance.name);
  const isHooked = !lifecycle?.postStart || passed.has('postStart') || pod.mayHaveSkippedHooks;
  return (
    instance.startedAt !== undefined && isHooked && (!startupProbe || passed.has('startup') || pod.mayHaveSkippedHooks)
  );
}

export function beforeStart(world: World, pod, { instance }) {
  const { name, sandboxId } = instance;
  const earlier = pod.lives.filter((life) => life.instance.name === name && life.instance.startedAt !== undefined);
  world.expect(!earlier.some(isRunning), 'never two live instances of a container');
  world.expect(!hasEnded(pod.published[0]), 'nothing starts after a final phase');

  const namesakes = [...world.pods.values()].filter(
    (other) => other.manifest.metadata.name === pod.manifest.metadata.name,
  );
  const predecessors = namesakes.slice(0, namesakes.indexOf(pod));
  world.expect(!predecessors.some(({ lives }) => lives.some(isRunning)), 'a predecessor stops first');

  const mayRunAgain = pod.drawn.restartPolicy !== 'Never' || isSidecar(name) || pod.hasNewImage || pod.mayHaveForgotten;
  world.expect(mayRunAgain || earlier.length === 0, 'a Never container runs once');

  for (const before of pod.manifest.spec.initContainers.slice(0, positionOf(pod, name))) {
    const lives = pod.lives.filter(
      (life) => life.instance.name === before.name && life.instance.sandboxId === sandboxId,
    );
    const letOn = (life) => (isSidecar(before.name) ? hasStarted(pod, life) : life.instance.exit?.code === 0);
    world.expect(lives.some(letOn), 'containers start in order');
  }
}

export function beforeExec(world: World, pod, life, what: string, toldOfDeletionAt = Infinity) {
  if (what === 'liveness' || what === 'readiness')
    world.expect(hasStarted(pod, life), `no ${what} probe before started`);
  if (what === 'liveness' || what === 'startup') {
    world.expect(world.clock.monotonic() <= toldOfDeletionAt, `no ${what} probe once termination has begun`);
  }
  if (what === 'startup')
    world.expect(!life.wasShownStarted || world.hasDiskFailed, 'a startup probe that passed does not run again');
}

export function beforeStop(world: World, pod, life) {
  const { name, sandboxId, image } = life.instance;
  const isSick = ['liveness', 'startup', 'postStart'].some((what) => life.failed.has(what));
  const isOutdated = image !== specOf(pod, name).image;
  const isPodSick = isRegular(name) && pod.drawn.policy === 'pod-liveness' && pod.podProbeFailed;
  if (isSick || isOutdated || isPodSick) return;

  const others = pod.lives.filter((other) => other !== life && isRunning(other)).map(({ instance }) => instance.name);
  const exits = pod.lives.filter(({ instance }) => !isSidecar(instance.name) && (instance.exit || instance.isGone));
  const mayBeOver = pod.drawn.restartPolicy !== 'Always' && isSidecar(name) && (exits.length > 0 || pod.hasLostOne);
  world.expect(pod.isLeaving || pod.lostSandboxes?.has(sandboxId) || mayBeOver, 'no healthy container is stopped');

  const isOvertaking = isSidecar(name) && others.some((other) => positionOf(pod, other) > positionOf(pod, name));
  const firstExitAt = Math.min(
    ...pod.lives.filter(({ instance }) => !isSidecar(instance.name)).map(({ exitedAt = Infinity }) => exitedAt),
  );
  const deadline = Math.min(
    pod.earliestDeadline,
    pod.drawn.restartPolicy === 'Always' ? Infinity : firstExitAt + pod.drawn.grace * 1000,
  );
  world.expect(
    !isOvertaking || world.clock.monotonic() >= deadline || pod.mayHaveLostTime,
    'sidecars stop last, in reverse',
  );
}

export function onCondemned(world: World, life, cause, toldOfDeletionAt = Infinity) {
  const isProbe = cause.kind.endsWith('-probe') || cause.kind === 'requested';
  world.expect(!isProbe || world.clock.monotonic() <= toldOfDeletionAt, 'no probe kill once termination has begun');
  if (life) life.isCondemnedByProbe = isProbe;
}

/** Each status that a sink takes, against the one that it took before. */
export function onPublished(world: World, pod, status, before) {
  const forgetful = world.hasDiskFailed;
  if (hasEnded(before) && !forgetful) world.expect(status.phase === before.phase, 'a final phase is final');
  if (hasEnded(status)) world.expect(!pod.lives.some(isRunning), 'nothing runs in a pod that has ended');

  for (const now of containerStatusesOf(status)) {
    const then = containerStatusesOf(before).find(({ name }) => name === now.name);
    world.expect(forgetful || now.restartCount >= (then?.restartCount ?? 0), 'restart counts never fall');
    const { restartPolicy } = pod.drawn;
    const code = then?.state.terminated?.exitCode;
    const isFinal =
      isRegular(now.name) && (restartPolicy === 'Never' ? code >= 0 : restartPolicy === 'OnFailure' && code === 0);
    world.expect(!isFinal || now.state.terminated || forgetful, 'the API server would take the status');
    for (const { terminated } of [now.state, now.lastState]) {
      const life = world.lifeOf(pod.uid, instanceIdOf(terminated?.containerID ?? ''));
      const isExplained =
        /^Killed|liveness probe/.test(terminated?.message) || terminated?.reason === 'ContainerStatusUnknown';
      if (life?.wasKilledByProbe && !forgetful) world.expect(isExplained, "a probe's kill is explained");
    }
    if (!now.state.running || now.name.startsWith('i')) continue;

    const life = world.lifeOf(pod.uid, instanceIdOf(now.containerID));
    life.wasShownStarted ||= now.started;
    world.expect(!now.started || hasStarted(pod, life), 'started has a cause');
    world.expect(
      !now.ready || !specOf(pod, now.name).readinessProbe || life.passed.has('readiness'),
      'ready has a cause',
    );
    if (then?.containerID !== now.containerID || forgetful) continue;
    world.expect(now.started || !then.started, 'started is never taken back');
    const mayBeWithdrawn = pod.drawn.policy === 'withdraw' && (pod.isLeaving || pod.drawn.restartPolicy !== 'Always');
    world.expect(now.ready || !then.ready || life.relapsed.has('readiness') || mayBeWithdrawn, 'unready has a cause');
  }

  const isReady = isConditionTrue(status, 'Ready');
  if (pod.drawn.policy === 'pod-readiness') {
    const wasUpset =
      pod.podProbeFailed ||
      pod.isLeaving ||
      pod.lostSandboxes ||
      pod.lives.some(({ instance }) => isRegular(instance.name) && instance.exit);
    world.expect(
      isReady || !isConditionTrue(before, 'Ready') || wasUpset || forgetful,
      "a policy's unready has a cause",
    );
  } else if (!pod.isLeaving && !hasEnded(status) && pod.drawn.policy !== 'withdraw') {
    const isExcluded = (name: string) => name.startsWith('i') || (name === 'c1' && pod.drawn.policy === 'exclude');
    const allReady = containerStatusesOf(status).every(({ name, ready }) => ready || isExcluded(name));
    world.expect(
      isReady === (allReady && isConditionTrue(status, 'Initialized')),
      'Ready follows the containers that count',
    );
  }
}

/** Once faults have stopped for long enough. */
export function whenSettled(world: World, pod) {
  const [status, second] = pod.published;
  world.expect(JSON.stringify(status) === JSON.stringify(second), 'every sink gets the last status');
  const running = pod.lives.filter(isRunning).map(({ instance }) => instance.id);
  const shown = containerStatusesOf(status).filter(({ state }) => state.running);
  world.expect(
    shown
      .map(({ containerID }) => instanceIdOf(containerID))
      .sort()
      .join() === running.sort().join(),
    'the status shows what runs',
  );
  world.expect(
    shown.every(({ ready, name, image }) => ready && image === specOf(pod, name).image),
    'what runs is ready and up to date',
  );
  if (hasEnded(status)) return world.expect(pod.drawn.restartPolicy !== 'Always', 'an Always pod does not end');

  world.expect(status?.phase === 'Running', 'a pod that has not ended runs');
  for (const { name, state, containerID } of containerStatusesOf(status)) {
    if (state.running || name.startsWith('i')) continue;
    const life = world.lifeOf(pod.uid, instanceIdOf(containerID ?? ''));
    const succeeded = state.terminated?.exitCode === 0 && (!life?.wasKilledByProbe || world.hasDiskFailed);
    const isDone = { Always: false, OnFailure: succeeded, Never: Boolean(state.terminated) }[pod.drawn.restartPolicy];
    world.expect(isRegular(name) && isDone, 'what should be restarted is');
  }
  world.expect(
    shown.some(({ name }) => isRegular(name)),
    'a pod whose containers are done ends',
  );
}
