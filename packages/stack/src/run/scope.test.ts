import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { createRunScope } from './scope';

const where = { machine: 'laptop', boot: 'monday', namespaces: 'host' };

async function deadRun(whereabouts) {
  const child = spawn('cat');
  const { id } = await createRunScope({ pid: child.pid, where: whereabouts });
  child.stdin.end();
  await once(child, 'exit');
  return id;
}

describe('a run is abandoned', async () => {
  const scope = await createRunScope({ where });

  it('once its process has ended, and not before', async () => {
    expect(await scope.isAbandoned(scope.id)).toBe(false);
    expect(await scope.isAbandoned(await deadRun(where))).toBe(true);
  });

  it.runIf(process.platform === 'linux')('if another process has its ID now', async () => {
    expect(await scope.isAbandoned(scope.id.replace(/\d+$/, '1'))).toBe(true);
  });

  it('if the machine has booted since', async () => {
    expect(await scope.isAbandoned((await createRunScope({ where: { ...where, boot: 'sunday' } })).id)).toBe(true);
  });

  it.each([{ machine: 'other' }, { namespaces: 'container' }, { boot: '' }])('never on a guess: %j', async (other) => {
    expect(await scope.isAbandoned(await deadRun({ ...where, ...other }))).toBe(false);
  });

  it('never for a label that no run wrote', async () => {
    await fc.assert(
      fc.asyncProperty(fc.string(), async (id) => !(await scope.isAbandoned(id))),
      { seed: 1 },
    );
  });
});

it("has an ID that is a valid label's value", async () => {
  expect((await createRunScope()).id).toMatch(/^[a-z\d][-a-z\d]{0,61}[a-z\d]$/);
});
