import { pod } from '@podwright/testing';
import { expect, it } from 'vitest';
import { plan } from '../plan/plan';
import { exited, inputOf } from '../pod.test-kit';
import { podFactsOf } from './pod-facts';

const stoppedFor = (kind) => ({ stop: { cause: { kind }, deadlineAge: 0 } });
const message = expect.stringMatching(/^back-off 20s restarting failed container=app /);

it.each([
  ['Always', exited(1), undefined],
  ['Always', exited(1, { streak: 2 }), { reason: 'CrashLoopBackOff', message }],
  ['OnFailure', exited(0), undefined],
  ['OnFailure', exited(137, stoppedFor('liveness-probe')), undefined],
  ['OnFailure', exited(0, stoppedFor('liveness-probe')), {}],
  ['Never', exited(0, stoppedFor('liveness-probe')), undefined],
  ['Never', exited(143, stoppedFor('spec-changed')), {}],
])('shows an exit under %s, unless it backs off or could not be taken back (%#)', (restartPolicy, app, waiting) => {
  const input = inputOf(pod({ restartPolicy }), { app });
  expect(podFactsOf(input, plan(input)).containers[0].waiting).toEqual(waiting);
});
