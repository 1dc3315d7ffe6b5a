import { onAbort } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { memoryRuntime } from '../memory-runtime';
import { runtimeContract } from './index';

const linesOf = (text = '') => text.match(/[^\n]*\n/g) ?? [];

/** The in-memory runtime has no shell, so a command is its program as JSON. */
function memoryFixture() {
  function exec([json], signal) {
    const { stdout = '', stderr = '', exit } = JSON.parse(json);
    if (exit) return { exitCode: exit.code, output: stdout + stderr };
    return new Promise((_, reject) => onAbort(signal, () => reject(signal.reason)));
  }
  const memory = memoryRuntime({
    program({ command: [json] }) {
      const { onTerm, exit, startError } = JSON.parse(json);
      return {
        exec,
        startError,
        exits: exit,
        onTerm: typeof onTerm === 'number' ? { afterMs: 0, code: onTerm } : onTerm,
      };
    },
  });
  async function startContainer(id, signal) {
    await memory.runtime.startContainer(id, signal);
    const started = memory.containers().find(({ instance }) => instance.id === id);
    const program = JSON.parse(started.config.command[0]);
    for (const stream of ['stdout', 'stderr']) for (const line of linesOf(program[stream])) started.print(line, stream);
  }
  return {
    runtime: { ...memory.runtime, startContainer },
    successor: memory.runtime,
    command: (program) => [JSON.stringify(program)],
    unrunnable: [JSON.stringify({ startError: 'no such program' })],
  };
}

describe.concurrent('the in-memory runtime', () => {
  for (const { name, run } of runtimeContract(memoryFixture())) it(name, run);
});

describe.concurrent('the contract suite', () => {
  const faults = {
    'kills after the grace': (real) => ({
      stopContainer: (id, options) => real.stopContainer(id, { ...options, graceMs: 0 }),
    }),
    'stops with SIGTERM': () => ({ stopContainer: async () => {} }),
    'refuses a second instance': (real) => ({
      createContainer: (id, config, signal) => real.createContainer(id, { ...config, attempt: Math.random() }, signal),
    }),
    'reads the last lines': (real) => ({ logs: (id, { signal }) => real.logs(id, { signal }) }),
    'stops and removes what is gone': () => ({ removeContainer: () => Promise.reject(new Error('no such container')) }),
  };

  it.each(Object.keys(faults))('fails a runtime that breaks "%s", and leaves no pod', async (rule) => {
    const fixture = memoryFixture();
    const runtime = { ...fixture.runtime, ...faults[rule](fixture.runtime) };
    const check = runtimeContract({ ...fixture, runtime }).find(({ name }) => name.startsWith(rule));
    await expect(check.run()).rejects.toThrow();
    expect(await runtime.list({ signal: new AbortController().signal })).toEqual([]);
  });

  it('asks nothing of optional methods that a runtime leaves out', () => {
    const fixture = memoryFixture();
    const { logs, exec, watch, ...bare } = fixture.runtime;
    const optional = (runtime) =>
      runtimeContract({ ...fixture, runtime }).filter(({ name }) => /log|exec|tells/.test(name));
    expect(optional(fixture.runtime)).not.toEqual([]);
    expect(optional(bare)).toEqual([]);
  });
});
