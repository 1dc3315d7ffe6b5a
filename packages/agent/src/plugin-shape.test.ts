import { memoryRuntime } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createAgent } from './agent';

const create = (parts) => () => createAgent({ plugins: [memoryRuntime(), { name: 'mine', ...parts }] });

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
