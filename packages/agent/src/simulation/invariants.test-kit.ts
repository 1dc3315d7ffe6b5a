// What must hold at every moment, checked where the agent touches the world.
import { amountOf, containerStatusesOf, hasEnded, instanceIdOf, isConditionTrue } from '@podwright/pod-model';
import { declared, isRegular, isSidecar, mayBeEnding, type World } from './world.test-kit';

const isRunning = ({ instance }) => instance.state === 'running';
const specOf = (pod, name: string) => declared(pod).find((container) => container.name === name);
const positionOf = (pod, name: string) => declared(pod).findIndex((container) => container.name === name);

const millicoresOf = (container) => (container.resources.cpuQuotaMicros ?? 0) / 100;
/** A static pod can end and begin anew under one UID, so that its statuses are not one series. */
const mayBeginAnew = (pod) => pod.drawn.static && (pod.wasMovedAway || pod.mayBeEvicted || pod.wasRejected);

function hasStarted(pod, { instance, passed }) {
  const { startupProbe, lifecycle } = specOf(pod, instance.name);
  const isHooked = !lifecycle?.postStart || passed.has('postStart') || pod.mayHaveSkippedHooks;
  return (
    instance.startedAt !== undefined && isHooked && (!startupProbe || passed.has('startup') || pod.mayHaveSkippedHooks)
  );
}

export function beforeStart(world: World, pod, { instance }) {
  const { name, sandboxId } = instance;
  const earlier = pod.instances.filter(
    (tracked) => tracked.instance.name === name && tracked.instance.startedAt !== undefined,
  );
  world.expect(!earlier.some(isRunning), 'never two live instances of a container');
  world.expect(!hasEnded(pod.published[0]) || mayBeginAnew(pod), 'nothing starts after a final phase');

  const namesakes = [...world.pods.values()].filter(
    (other) => other.manifest.metadata.name === pod.manifest.metadata.name,
  );
  const predecessors = namesakes.slice(0, namesakes.indexOf(pod));
  world.expect(!predecessors.some(({ instances }) => instances.some(isRunning)), 'a predecessor stops first');

  const mayRunAgain = pod.drawn.restartPolicy !== 'Never' || isSidecar(name) || pod.hasNewImage || pod.mayHaveForgotten;
  world.expect(mayRunAgain || earlier.length === 0, 'a Never container runs once');

  for (const before of pod.manifest.spec.initContainers.slice(0, positionOf(pod, name))) {
    const instances = pod.instances.filter(
      (tracked) => tracked.instance.name === before.name && tracked.instance.sandboxId === sandboxId,
    );
    const letOn = (tracked) => (isSidecar(before.name) ? hasStarted(pod, tracked) : tracked.instance.exit?.code === 0);
    world.expect(instances.some(letOn), 'containers start in order');
  }
}

export function beforeExec(world: World, pod, tracked, what: string, toldOfDeletionAt = Infinity) {
  if (what === 'liveness' || what === 'readiness')
    world.expect(hasStarted(pod, tracked), `no ${what} probe before started`);
  if (what === 'liveness' || what === 'startup') {
    world.expect(world.clock.monotonic() <= toldOfDeletionAt, `no ${what} probe once termination has begun`);
  }
  if (what === 'startup')
    world.expect(!tracked.wasShownStarted || world.hasDiskFailed, 'a startup probe that passed does not run again');
}

export function beforeStop(world: World, pod, tracked) {
  const { name, sandboxId, image } = tracked.instance;
  const isSick = ['liveness', 'startup', 'postStart'].some((what) => tracked.failed.has(what));
  const isOutdated = image !== specOf(pod, name).image;
  const isPodSick = isRegular(name) && pod.drawn.policy === 'pod-liveness' && pod.podProbeFailed;
  const isResized = pod.wasResized && specOf(pod, name).resizePolicy;
  if (isSick || isOutdated || isPodSick || isResized) return;

  const others = pod.instances
    .filter((other) => other !== tracked && isRunning(other))
    .map(({ instance }) => instance.name);
  const exits = pod.instances.filter(({ instance }) => !isSidecar(instance.name) && (instance.exit || instance.isGone));
  const mayBeOver = pod.drawn.restartPolicy !== 'Always' && isSidecar(name) && (exits.length > 0 || pod.hasLostOne);
  world.expect(mayBeEnding(pod) || pod.lostSandboxes?.has(sandboxId) || mayBeOver, 'no healthy container is stopped');

  const isOvertaking = isSidecar(name) && others.some((other) => positionOf(pod, other) > positionOf(pod, name));
  const firstExitAt = Math.min(
    ...pod.instances.filter(({ instance }) => !isSidecar(instance.name)).map(({ exitedAt = Infinity }) => exitedAt),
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

/** After each change of a container's limit or its pod's. */
export function afterResize(world: World, pod) {
  const inForce = world.machine.containers(pod.uid).filter(isRunning).map(millicoresOf);
  world.expect(
    inForce.reduce((sum, limit) => sum + limit, 0) <= pod.cgroupMillicores || world.hasDiskFailed,
    "a pod's cgroup has room for its containers' limits",
  );
}

export function onMarkedForKill(world: World, tracked, cause, toldOfDeletionAt = Infinity) {
  const isProbe = cause.kind.endsWith('-probe') || cause.kind === 'requested';
  world.expect(!isProbe || world.clock.monotonic() <= toldOfDeletionAt, 'no probe kill once termination has begun');
  if (tracked) tracked.isMarkedByProbe = isProbe;
}

/** Each status that a sink takes, against the one that it took before. */
export function onPublished(world: World, pod, status, before) {
  if (mayBeginAnew(pod)) return;
  const forgetful = world.hasDiskFailed;
  if (hasEnded(before) && !forgetful) world.expect(status.phase === before.phase, 'a final phase is final');
  if (hasEnded(status)) world.expect(!pod.instances.some(isRunning), 'nothing runs in a pod that has ended');

  for (const now of containerStatusesOf(status)) {
    const then = containerStatusesOf(before).find(({ name }) => name === now.name);
    world.expect(forgetful || now.restartCount >= (then?.restartCount ?? 0), 'restart counts never fall');
    const { restartPolicy } = pod.drawn;
    const code = then?.state.terminated?.exitCode;
    const isFinal =
      !isSidecar(now.name) && (restartPolicy === 'Never' ? code >= 0 : restartPolicy === 'OnFailure' && code === 0);
    world.expect(!isFinal || now.state.terminated || forgetful, 'the API server would take the status');
    for (const { terminated } of [now.state, now.lastState]) {
      const tracked = world.instanceOf(pod.uid, instanceIdOf(terminated?.containerID ?? ''));
      const isExplained =
        /^Killed|liveness probe/.test(terminated?.message) || terminated?.reason === 'ContainerStatusUnknown';
      if (tracked?.wasKilledByProbe && !forgetful) world.expect(isExplained, "a probe's kill is explained");
    }
    if (!now.state.running || now.name.startsWith('i')) continue;

    const tracked = world.instanceOf(pod.uid, instanceIdOf(now.containerID));
    tracked.wasShownStarted ||= now.started;
    world.expect(!now.started || hasStarted(pod, tracked), 'started has a cause');
    world.expect(
      !now.ready || !specOf(pod, now.name).readinessProbe || tracked.passed.has('readiness'),
      'ready has a cause',
    );
    if (then?.containerID !== now.containerID || forgetful) continue;
    world.expect(now.started || !then.started, 'started is never taken back');
    const mayBeWithdrawn =
      pod.drawn.policy === 'withdraw' && (mayBeEnding(pod) || pod.drawn.restartPolicy !== 'Always');
    world.expect(
      now.ready || !then.ready || tracked.relapsed.has('readiness') || mayBeWithdrawn,
      'unready has a cause',
    );
  }

  const isReady = isConditionTrue(status, 'Ready');
  if (pod.drawn.policy === 'pod-readiness') {
    const wasUpset =
      pod.podProbeFailed ||
      mayBeEnding(pod) ||
      pod.lostSandboxes ||
      pod.instances.some(({ instance }) => isRegular(instance.name) && instance.exit);
    world.expect(
      isReady || !isConditionTrue(before, 'Ready') || wasUpset || forgetful,
      "a policy's unready has a cause",
    );
  } else if (!mayBeEnding(pod) && !hasEnded(status) && pod.drawn.policy !== 'withdraw') {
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
  const running = pod.instances.filter(isRunning).map(({ instance }) => instance.id);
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
  if (pod.wasEvicted && !pod.drawn.static && !world.hasDiskFailed)
    world.expect(hasEnded(status), 'an evicted pod stays ended');
  if (status?.reason === 'Evicted')
    world.expect(isConditionTrue(status, 'DisruptionTarget'), 'an eviction is a disruption');
  const mayEnd = pod.drawn.restartPolicy !== 'Always' || (pod.mayBeEvicted && !pod.drawn.static);
  if (hasEnded(status)) return world.expect(mayEnd, 'an Always pod does not end');
  whenResized(world, pod, status);

  world.expect(status?.phase === 'Running', 'a pod that has not ended runs');
  for (const { name, state, containerID } of containerStatusesOf(status)) {
    if (state.running || name.startsWith('i')) continue;
    const tracked = world.instanceOf(pod.uid, instanceIdOf(containerID ?? ''));
    const succeeded = state.terminated?.exitCode === 0 && (!tracked?.wasKilledByProbe || world.hasDiskFailed);
    const isDone = { Always: false, OnFailure: succeeded, Never: Boolean(state.terminated) }[pod.drawn.restartPolicy];
    world.expect(isRegular(name) && isDone, 'what should be restarted is');
  }
  world.expect(
    shown.some(({ name }) => isRegular(name)),
    'a pod whose containers are done ends',
  );
}

function whenResized(world: World, pod, status) {
  const cpuOf = (resources) => amountOf(resources, 'limits', 'cpu');
  const isFeasible = declared(pod).every(({ resources }) => cpuOf(resources) < 9000);
  world.expect(!isConditionTrue(status, 'PodResizeInProgress'), 'a resize completes');
  if (world.hasDiskFailed) return;
  world.expect(
    isConditionTrue(status, 'PodResizePending') !== isFeasible,
    'a resize is pending only if it does not fit',
  );
  let total = 0;
  for (const { name, resources } of containerStatusesOf(status)) {
    const running = world.machine.containers(pod.uid).find((one) => isRunning(one) && one.instance.name === name);
    world.expect(!running || millicoresOf(running) === cpuOf(resources), 'the status shows the resources in force');
    if (running && isFeasible)
      world.expect(cpuOf(resources) === cpuOf(specOf(pod, name).resources), 'what fits is granted');
    total += cpuOf(resources);
  }
  world.expect(pod.cgroupMillicores === total, "a pod's cgroup ends at its containers' limits");
}
