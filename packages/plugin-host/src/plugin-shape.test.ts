import { silentLog } from '@podwright/contracts';
import { memoryRuntime } from '@podwright/testing';
import { expect, it } from 'vitest';
import { wire } from './wiring';

const deps = { log: silentLog, stepsOf: () => [], misspeltStepMembers: () => [] };
const create = (parts) => () => wire([memoryRuntime(), { name: 'mine', ...parts }], deps);

it.each([
  [{ admits() {} }, 'Did you mean "admit"?'],
  [{ probeHandler: {} }, 'Did you mean "probeHandlers"?'],
  [{ statussinks: [] }, 'Did you mean "statusSinks"?'],
  [{ statusSinks: { publish() {} } }, '"statusSinks" must be a list.'],
  [{ readiness: true }, '"readiness" must be a function.'],
  [{ probeHandlers() {} }, '"probeHandlers" must be an object.'],
])('refuses a plugin with %o, and names it', (parts, advice) => {
  expect(create(parts)).toThrow(advice);
  expect(create(parts)).toThrow(
    expect.objectContaining({ code: 'invalid-wiring', message: expect.stringMatching(/^In the plugin mine, /) }),
  );
});

it('lets a plugin have members of its own, and leave a part undefined', () => {
  expect(create({ ports() {}, starts: 0, source: {}, sources: [], admit: undefined })).not.toThrow();
});
