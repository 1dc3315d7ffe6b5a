import fc from 'fast-check';
import { expect, it } from 'vitest';
import { merge } from '../../../kube-client/src/api-server.test-kit';
import { statusPatch } from './status-patch';

it.each([
  [
    'nothing for what the API server only spells differently',
    { phase: 'Running', conditions: [{ type: 'Ready', status: 'True', lastProbeTime: null }] },
    { phase: 'Running', message: '', initContainerStatuses: [], conditions: [{ type: 'Ready', status: 'True' }] },
    undefined,
  ],
  [
    'null for fields that are gone, and nothing for those of others',
    { reason: 'Old', nominatedNodeName: 'edge', conditions: [{ type: 'Ready', status: 'False', reason: 'Why' }] },
    { conditions: [{ type: 'Ready', status: 'True' }] },
    { reason: null, conditions: [{ type: 'Ready', status: 'True', reason: null }] },
  ],
  [
    'a deletion for its own conditions alone',
    { conditions: ['PodResizePending', 'DisruptionTarget', 'PodScheduled'].map((type) => ({ type, status: 'True' })) },
    {},
    { conditions: [{ type: 'PodResizePending', $patch: 'delete' }] },
  ],
  [
    'a new address in place of the old',
    { podIP: '10.0.0.1', podIPs: [{ ip: '10.0.0.1' }] },
    { podIP: '10.0.0.2', podIPs: [{ ip: '10.0.0.2' }] },
    { podIP: '10.0.0.2', podIPs: [{ ip: '10.0.0.2' }, { $patch: 'replace' }] },
  ],
  [
    'no way back from a final phase, a class or a generation',
    { phase: 'Failed', qosClass: 'Burstable', observedGeneration: 3 },
    { phase: 'Running', qosClass: 'BestEffort', observedGeneration: 2 },
    undefined,
  ],
])('sends %s', (_, current, wanted, patch) => {
  expect(statusPatch(current as never, wanted as never)).toEqual(patch);
});

it('turns any status into any other in one patch', () => {
  const word = fc.constantFrom('a', 'b');
  const some = (fields, ...requiredKeys) => fc.record(fields, { requiredKeys, noNullPrototype: true });
  const condition = some(
    { type: fc.constantFrom('Ready', 'Initialized'), status: word, reason: word },
    'type',
    'status',
  );
  const status = some({
    message: word,
    podIPs: fc.uniqueArray(word, { minLength: 1 }).map((ips) => ips.map((ip) => ({ ip }))),
    conditions: fc.uniqueArray(condition, { selector: ({ type }) => type }),
    containerStatuses: fc.array(some({ name: word, ready: fc.boolean() }), { minLength: 1, maxLength: 2 }),
  });
  const sorted = (each) => ({
    ...each,
    conditions: (each.conditions ?? []).toSorted((a, b) => a.type.localeCompare(b.type)),
  });
  const property = fc.property(status, status, (current, wanted) => {
    expect(sorted(merge(current, statusPatch(current, wanted) ?? {}))).toEqual(sorted(wanted));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("sets DisruptionTarget and the resize conditions, and never removes the control plane's DisruptionTarget", () => {
  const disruption = { type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet' } as const;
  const resize = ['PodResizePending', 'PodResizeInProgress'].map((type) => ({ type, status: 'True' as const }));
  const status = merge({}, statusPatch({}, { conditions: [disruption, ...resize] }));
  expect(status.conditions).toEqual([disruption, ...resize]);
  expect(merge(status, statusPatch(status, { conditions: [] })).conditions).toEqual([disruption]);
});
