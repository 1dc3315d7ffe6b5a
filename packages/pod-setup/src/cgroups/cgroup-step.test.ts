import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { container, createManualClock, pod } from '@podwright/testing';
import { describe, expect, it, vi } from 'vitest';
import { read, tempFolder } from '../setup.test-kit';
import { cgroupStep } from './cgroup-step';
import { callSystemd } from './dbus';

vi.mock('./dbus');

const { signal } = new AbortController();
const limits = { cpu: '505m', memory: '64Mi' };
const podOf = (uid, ...resources) =>
  pod({ containers: resources.map((each, index) => container(`c${index}`, { resources: each })) }, { uid });

/** Plain folders stand in for the cgroup file system. */
function machine(version, options = {}, runtime = {}) {
  const mountPoint = tempFolder();
  for (const folder of version === 1
    ? ['cpu', 'memory', 'freezer', 'systemd']
    : ['.', 'kubepods', 'kubepods/burstable']) {
    mkdirSync(join(mountPoint, folder), { recursive: true });
    if (version === 2) writeFileSync(join(mountPoint, folder, 'cgroup.controllers'), 'cpu memory rdma pids\n');
  }
  const allocatable = { cpu: 2, memory: '1Gi' };
  const deps = {
    clock: createManualClock(),
    signal,
    options: {},
    allocatable,
    runtime: { capabilities: {}, ...runtime },
  };
  const controls = (path) => {
    const files = readdirSync(join(mountPoint, path)).filter(
      (name) => name.includes('.') && name !== 'cgroup.controllers',
    );
    return Object.fromEntries(files.map((name) => [name, read(mountPoint, path, name)]));
  };
  const step = cgroupStep(deps, { mountPoint, ...options });
  const cgroups = {
    ensure: (pod) => step.prepare({ pod, signal }),
    resize: (pod) => step.resize({ pod, signal }),
    parentFor: (pod) => step.adjustSandbox({ pod }).cgroupParent,
    remove: step.release,
  };
  return { mountPoint, controls, cgroups };
}

describe('cgroupfs', () => {
  it('lays out v1 as the kubelet does', async () => {
    const { cgroups, controls } = machine(1);
    const pods = [
      podOf('g', { limits }),
      podOf('b1', { limits }, { requests: { cpu: '495m' } }),
      podOf('b2', { requests: { cpu: 1 } }),
      podOf('e', {}),
    ];
    await Promise.all(pods.map((each) => cgroups.ensure(each)));
    expect(pods.map(cgroups.parentFor)).toEqual([
      '/kubepods/podg',
      '/kubepods/burstable/podb1',
      '/kubepods/burstable/podb2',
      '/kubepods/besteffort/pode',
    ]);
    expect(controls('cpu/kubepods')).toEqual({ 'cpu.shares': '2048' });
    expect(controls('memory/kubepods')).toEqual({ 'memory.limit_in_bytes': String(2 ** 30) });
    expect(controls('cpu/kubepods/podg')).toEqual({
      'cpu.shares': '517',
      'cpu.cfs_period_us': '100000',
      'cpu.cfs_quota_us': '50500',
    });
    expect(controls('memory/kubepods/podg')).toEqual({ 'memory.limit_in_bytes': String(2 ** 26) });
    // One of its containers has no limit, so the pod has none.
    expect(controls('cpu/kubepods/burstable/podb1')).toEqual({ 'cpu.shares': '1024' });
    expect(controls('cpu/kubepods/burstable')).toEqual({ 'cpu.shares': '2048' });
    expect(controls('cpu/kubepods/besteffort')).toEqual({ 'cpu.shares': '2' });
  });

  it('lays out v2, handing the controllers down', async () => {
    const { cgroups, controls } = machine(2, { podPidsLimit: 100 });
    await cgroups.ensure(podOf('b', { limits, requests: { cpu: '250m' } }));
    expect(controls('kubepods/burstable/podb')).toEqual({
      'cpu.weight': '10',
      'cpu.max': '50500 100000',
      'memory.max': String(2 ** 26),
      'pids.max': '100',
    });
    for (const path of ['.', 'kubepods', 'kubepods/burstable'])
      expect(controls(path)['cgroup.subtree_control']).toBe('+cpu +memory +pids');
  });

  it('removes from every hierarchy a pod that it never saw, with what is under it', async () => {
    const { cgroups, mountPoint } = machine(1, { root: '/node' });
    const folders = ['cpu', 'freezer'].map((hierarchy) =>
      join(mountPoint, hierarchy, 'node/kubepods/besteffort/podold'),
    );
    for (const folder of folders) mkdirSync(join(folder, 'container'), { recursive: true });
    await cgroups.remove('old', signal);
    expect(folders.filter(existsSync)).toEqual([]);
  });

  it('gives all pods together the limits that it is told, in place of what is allocatable', async () => {
    const { cgroups, controls } = machine(2, { limits: { memory: '2Gi' } });
    await cgroups.ensure(podOf('g', { limits }));
    expect(controls('kubepods')['memory.max']).toBe(String(2 ** 31));
  });

  it("adds the pod's overhead", async () => {
    const { cgroups, controls } = machine(2);
    const { spec, metadata } = podOf('g', { limits });
    await cgroups.ensure({ metadata, spec: { ...spec, overhead: { cpu: '495m', memory: '64Mi' } } });
    expect(controls('kubepods/podg')).toEqual({
      'cpu.weight': '39',
      'cpu.max': '100000 100000',
      'memory.max': String(2 ** 27),
    });
  });

  it.each([
    [
      1,
      'cpu/',
      { 'cpu.shares': '1024', 'cpu.cfs_quota_us': '-1' },
      'memory/',
      'memory.limit_in_bytes',
      'memory.usage_in_bytes',
    ],
    [2, '', { 'cpu.weight': '39', 'cpu.max': 'max' }, '', 'memory.max', 'memory.current'],
  ])('resizes on v%i, but not below what the pod uses', async (version, cpu, values, memory, limitFile, usageFile) => {
    const { cgroups, controls, mountPoint } = machine(version);
    const path = 'kubepods/burstable/podb';
    const sized = (memory) => podOf('b', { requests: { cpu: 1, memory: '1Mi' }, limits: { memory } });
    await cgroups.ensure(podOf('b', { limits, requests: { cpu: '250m' } }));
    writeFileSync(join(mountPoint, memory, path, usageFile), String(2 ** 24));
    await cgroups.resize(sized('32Mi'));
    expect(controls(cpu + path)).toMatchObject(values);
    expect(Object.values(controls(`${cpu}kubepods/burstable`))).toContain(Object.values(values)[0]);
    await expect(cgroups.resize(sized('8Mi'))).rejects.toThrow('cannot decrease memory limits');
    expect(controls(memory + path)[limitFile]).toBe(String(2 ** 25));
  });

  it('leaves the limits of an adopted pod that has containers to a resize', async () => {
    const { cgroups, controls, mountPoint } = machine(2);
    mkdirSync(join(mountPoint, 'kubepods/podg/container'), { recursive: true });
    await cgroups.ensure(podOf('g', { limits }));
    expect(controls('kubepods/podg')).toEqual({});
  });

  it("takes a removed pod's weight off its class", async () => {
    const { cgroups, controls, mountPoint } = machine(1);
    await cgroups.ensure(podOf('b', { requests: { cpu: 1 } }));
    rmSync(join(mountPoint, 'cpu/kubepods/burstable/podb/cpu.shares'));
    await cgroups.remove('b', signal);
    expect(controls('cpu/kubepods/burstable')).toEqual({ 'cpu.shares': '2' });
  });
});

describe('systemd', () => {
  const slice = 'kubepods-poda_b.slice';
  const accounting = 'CPUAccounting b 1 MemoryAccounting b 1 TasksAccounting b 1';
  const quota = 'CPUQuotaPerSecUSec t 510000';
  function withSystemd(version, fails = (_call) => '') {
    const calls = [];
    const show = ([type, value]) =>
      type === 'v'
        ? value.join(' ')
        : Array.isArray(value)
          ? [value.length, ...value.flat().map(show)].join(' ')
          : value;
    vi.mocked(callSystemd).mockImplementation(async (method, args) => {
      calls.push([method, ...args.map(show)].join(' '));
      if (fails(calls.at(-1))) throw new Error(fails(calls.at(-1)));
    });
    return { calls, ...machine(version, { driver: 'systemd' }) };
  }

  it.each([
    [1, `BlockIOAccounting b 1 CPUShares t 517 ${quota} MemoryLimit t 67108864`],
    [2, `IOAccounting b 1 CPUWeight t 20 ${quota} MemoryMax t 67108864`],
  ])('starts a slice on v%i', async (version, properties) => {
    const { cgroups, calls } = withSystemd(version);
    await cgroups.ensure(podOf('a-b', { limits }));
    expect(calls.map((call) => call.split(' ')[1])).toEqual([
      'kubepods.slice',
      'kubepods-besteffort.slice',
      'kubepods-burstable.slice',
      slice,
    ]);
    expect(calls.at(-1)).toBe(
      `StartTransientUnit ${slice} replace 8 ${accounting} ${properties} DefaultDependencies b 0 0`,
    );
    expect(cgroups.parentFor(podOf('a-b', { limits }))).toBe(`/kubepods.slice/${slice}`);
  });

  it("is used when it is the runtime's, whatever the setting, once the runtime answers", async () => {
    vi.mocked(callSystemd).mockResolvedValue();
    const cgroupDriver = vi.fn(async () => 'systemd').mockRejectedValueOnce(new Error('away'));
    const { cgroups } = machine(2, { driver: 'cgroupfs' }, { cgroupDriver });
    const guaranteed = podOf('a-b', { limits });
    await expect(cgroups.ensure(guaranteed)).rejects.toThrow('away');
    await cgroups.ensure(guaranteed);
    await cgroups.ensure(podOf('c', {}));
    expect([cgroups.parentFor(guaranteed), cgroupDriver.mock.calls.length]).toEqual([`/kubepods.slice/${slice}`, 2]);
  });

  it('adopts a slice that is there, and stops it', async () => {
    const { cgroups, calls, mountPoint } = withSystemd(2, (call) => call.startsWith('Start') && 'Unit already exists.');
    mkdirSync(join(mountPoint, 'kubepods.slice', slice), { recursive: true });
    await cgroups.ensure(podOf('a-b', { limits }));
    expect(calls.at(-1)).toContain(`SetUnitProperties ${slice} 1 7 `);
    await cgroups.remove('a-b', signal);
    expect(calls.at(-1)).toBe(`StopUnit ${slice} replace`);
  });

  it('resizes a slice, and lifts a limit that has gone', async () => {
    const { cgroups, calls } = withSystemd(2, (call) => call.startsWith('Start') && 'Unit already exists.');
    await cgroups.resize(podOf('b', { requests: { cpu: 1 }, limits: { memory: '1Mi' } }));
    expect(calls.at(-1)).toMatch(
      /^SetUnitProperties .* CPUWeight t 39 CPUQuotaPerSecUSec t 18446744073709551615 MemoryMax t 1048576$/,
    );
  });

  it('says what to check when systemd does not answer, and tries again', async () => {
    let failure = 'Failed to connect to bus';
    const { cgroups, calls } = withSystemd(2, () => failure);
    await expect(cgroups.ensure(podOf('a-b', { limits }))).rejects.toThrow(/connect to bus.*cgroupDriver/);
    failure = '';
    await cgroups.ensure(podOf('a-b', { limits }));
    expect(calls).toHaveLength(5);
  });
});
