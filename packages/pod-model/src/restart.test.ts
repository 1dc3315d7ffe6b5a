import { expect, it } from 'vitest';
import { shouldRestart } from './restart';

const POLICIES = ['Always', 'OnFailure', 'Never'];
const rule = (operator) => ({
  restartPolicy: 'Never',
  restartPolicyRules: [{ action: 'Restart', exitCodes: { operator, values: [42] } }],
});

it.each([
  ['regular', {}, 0, undefined, ['Always']],
  ['regular', {}, 1, undefined, ['Always', 'OnFailure']],
  ['regular', {}, 0, 'liveness-probe', ['Always', 'OnFailure']],
  ['regular', {}, 0, 'sandbox-changed', ['Always', 'OnFailure']],
  ['regular', {}, 0, 'spec-changed', POLICIES],
  ['regular', {}, 128, 'interrupted-start', POLICIES],
  ['regular', { restartPolicy: 'Always' }, 0, undefined, POLICIES],
  ['regular', rule('In'), 42, undefined, POLICIES],
  ['regular', rule('In'), 1, undefined, []],
  ['regular', rule('NotIn'), 1, undefined, POLICIES],
  ['init', rule('NotIn'), 0, undefined, []],
  ['init', {}, 0, undefined, []],
  ['init', {}, 1, undefined, ['Always', 'OnFailure']],
  ['sidecar', {}, 0, undefined, POLICIES],
  ['ephemeral', {}, 1, undefined, []],
])('restarts a %s container %j that exits %i, stopped for %s, under %j', (role, container, code, kind, policies) => {
  const restarts = (restartPolicy) =>
    shouldRestart({ spec: { restartPolicy } }, { container, role }, code, kind && { kind });
  expect(POLICIES.filter(restarts)).toEqual(policies);
});
