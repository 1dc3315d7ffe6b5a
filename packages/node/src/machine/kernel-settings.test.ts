import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '@podwright/machine';
import { testHost } from '@podwright/testing';
import { expect, it, vi } from 'vitest';
import { put, tempFolder } from '../host.test-kit';
import { kernelSettings } from './kernel-settings';

vi.mock('@podwright/machine', () => ({ runProgram: vi.fn(async () => '') }));

it('sets the tunables that differ, and makes the hint chain for both families', async () => {
  const procSys = tempFolder();
  const files = [put(join(procSys, 'kernel/panic'), '0\n'), put(join(procSys, 'vm/overcommit_memory'), '1\n')];
  await kernelSettings({ procSys }).start(testHost());
  expect(files.map((file) => readFileSync(file, 'utf8'))).toEqual(['10', '1\n']);
  expect(vi.mocked(runProgram).mock.calls.map(([command]) => command.join(' '))).toEqual([
    'iptables -w -t mangle -N KUBE-IPTABLES-HINT',
    'ip6tables -w -t mangle -N KUBE-IPTABLES-HINT',
  ]);
});

it('changes nothing with protectKernelDefaults, and names the tunable', async () => {
  const procSys = tempFolder();
  const file = put(join(procSys, 'kernel/panic'), '0');
  const plugin = kernelSettings({ procSys, protectKernelDefaults: true });
  await expect(plugin.start(testHost())).rejects.toThrow('sysctl -w kernel.panic=10');
  expect(readFileSync(file, 'utf8')).toBe('0');
});
