import { readFileSync } from 'node:fs';
import { criRuntime } from '@podwright/runtime-cri';
import { dockerRuntime } from '@podwright/runtime-docker';
import { processRuntime } from '@podwright/runtime-process';
import { expect, it } from 'vitest';

// What every runtime has, or a capability stands for, and the table therefore leaves out.
const REQUIRED = /^(capabilities|info|list|\w+Sandbox|\w+Container|updateResources)$/;

it("holds the manual's table of capabilities to the three runtimes", () => {
  const page = readFileSync(new URL('../docs/runtimes.md', import.meta.url), 'utf8');
  const [header, , ...rows] = /^\| Capability.*?\n\n/ms
    .exec(page)[0]
    .trim()
    .split('\n')
    .map((row) => row.split('|').map((cell) => cell.replaceAll('`', '').trim()));
  const plugins = { cri: criRuntime(), docker: dockerRuntime({ env: {} }), process: processRuntime() };

  for (const [name, { runtime }] of Object.entries(plugins)) {
    const documented = rows.filter((cells) => cells[header.indexOf(name)] === 'yes').map((cells) => cells[1]);
    const actual = Object.entries({ ...runtime, ...runtime.capabilities }).filter(
      ([key, has]) => has && !REQUIRED.test(key),
    );
    expect(documented.sort(), name).toEqual(actual.map(([key]) => key).sort());
  }
});
