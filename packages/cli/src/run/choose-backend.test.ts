import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { chooseBackend } from './choose-backend';

async function choose(flags, daemons) {
  const clock = createManualClock();
  const behave = {
    up: async () => ({}),
    hung: () => new Promise(() => {}),
    down: () => Promise.reject(new Error('no socket')),
  };
  const create = async (name) => ({ name, runtime: { info: behave[daemons[name] ?? 'down'] } });
  const choice = chooseBackend(flags, { scope: undefined, clock, create });
  await clock.advance(60_000);
  const { backend, failure } = await choice;
  return failure?.message ?? backend.name;
}

it.each([
  [{}, { docker: 'up', cri: 'up' }, 'docker'],
  [{}, { cri: 'up' }, 'cri'],
  [{}, { docker: 'hung', cri: 'up' }, 'cri'],
  [{ containerRuntimeEndpoint: '/cri.sock' }, { docker: 'up', cri: 'up' }, 'cri'],
  [{ runtime: 'process' }, { docker: 'up', process: 'up' }, 'process'],
])('with %j and %j picks %s', async (flags, daemons, picked) => {
  expect(await choose(flags, daemons)).toBe(picked);
});

it('never falls back to host processes, and says why each runtime would not do', async () => {
  expect(await choose({}, { process: 'up' })).toMatch(
    /^No container runtime answered \(tried Docker and containerd\).*--runtime process.*\nDocker: no socket\ncontainerd: no socket$/,
  );
});
