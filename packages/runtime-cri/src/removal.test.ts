import { status } from '@grpc/grpc-js';
import { describe, expect, it } from 'vitest';
import { soon, startFake } from './fake-daemon.test-kit';

const LEAKED = 'failed to delete containerd container "c1": cannot delete running task c1: failed precondition';

/** Runs the removal to its end, advancing the clock through each pause. It gives the error, if any. */
async function outcomeOf({ clock }, removal) {
  let outcome;
  void removal.then(
    () => (outcome = 'removed'),
    (error) => (outcome = error),
  );
  return soon(async () => (await clock.advance(1000), outcome));
}

describe.each([
  ['removeContainer', 'RemoveContainer', 'c1'],
  ['removeSandbox', 'RemovePodSandbox', 's1'],
])('%s', (remove, call, id) => {
  it("deletes a task that a cancelled start left behind, in CRI's namespace", async () => {
    let hasTask = true;
    const handlers = {
      [call]: () => (hasTask ? Promise.reject({ code: status.FAILED_PRECONDITION, details: LEAKED }) : {}),
      Kill: () => ({}),
      Delete: () => ((hasTask = false), {}),
    };
    const fake = await startFake({ handlers });
    expect(await outcomeOf(fake, fake.runtime[remove](id, fake.signal))).toBe('removed');
    const taskCalls = fake.calls.filter(({ method }) => method === 'Kill' || method === 'Delete');
    expect(taskCalls.map(({ request, call }) => [request, call.metadata.get('containerd-namespace')])).toEqual([
      [{ containerId: 'c1', signal: 9, all: true }, ['k8s.io']],
      [{ containerId: 'c1' }, ['k8s.io']],
    ]);
  });

  it.each([
    [LEAKED, 9],
    ['the disk is read-only', 1],
  ])('rejects with the words "%s" after %i tries', async (details, tries) => {
    const fake = await startFake({ handlers: { [call]: () => Promise.reject({ code: status.UNKNOWN, details }) } });
    const error = await outcomeOf(fake, fake.runtime[remove](id, fake.signal));
    expect([error.message, fake.requestsOf(call).length]).toEqual([details, tries]);
  });
});
