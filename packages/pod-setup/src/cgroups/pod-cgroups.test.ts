import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { container, createManualClock, pod } from '@podwright/testing';
import { describe, expect, it, vi } from 'vitest';
import { read, tempFolder } from '../setup.test-kit';
import { createPodCgroups } from './pod-cgroups';

const { signal } = new AbortController();
const limits = { cpu: '505m', memory: '64Mi' };
const podOf = (uid, ...resources) =>
  pod({ containers: resources.map((each, index) => container(`c${index}`, { resources: each })) }, { uid });

/** Plain folders stand in for the cgroup file system. */
function machine(version, options = {}, run = async (_command) => {}, runtime = {}) {
  const mountPoint = tempFolder();
  for (const folder of version === 1
    ? ['cpu', 'memory', 'freezer', 'systemd']
    : ['.', 'kubepods', 'kubepods/burstable']) {
    mkdirSync(join(mountPoint, folder), { recursive: true });
    if (version === 2) writeFileSync(join(mountPoint, folder, 'cgroup.controllers'), 'cpu memory rdma pids\n');
  }
  const allocatable = { cpu: 2, memory: '1Gi' };
  const workshop = { clock: createManualClock(), signal, options: {}, allocatable, run, runtime };
  const controls = (path) => {
    const files = readdirSync(join(mountPoint, path)).filter(
      (name) => name.includes('.') && name !== 'cgroup.controllers',
    );
    return Object.fromEntries(files.map((name) => [name, read(mountPoint, path, name)]));
  };
  return { mountPoint, controls, cgroups: createPodCgroups(workshop, { mountPoint, ...options }) };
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
    await Promise.all(pods.map((each) => cgroups.ensure(each, signal)));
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
    await cgroups.ensure(podOf('b', { limits, requests: { cpu: '250m' } }), signal);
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

  it("takes a removed pod's weight off its class", async () => {
    const { cgroups, controls, mountPoint } = machine(1);
    await cgroups.ensure(podOf('b', { requests: { cpu: 1 } }), signal);
    rmSync(join(mountPoint, 'cpu/kubepods/burstable/podb/cpu.shares'));
    await cgroups.remove('b', signal);
    expect(controls('cpu/kubepods/burstable')).toEqual({ 'cpu.shares': '2' });
  });
});

describe('systemd', () => {
  const slice = 'kubepods-poda_b.slice';
  const accounting = 'CPUAccounting b true MemoryAccounting b true TasksAccounting b true';
  const quota = 'CPUQuotaPeriodUSec t 100000 CPUQuotaPerSecUSec t 510000';
  function withSystemd(version, fails = (_call) => '') {
    const calls = [];
    const run = async (command) => {
      calls.push(command.slice(5).join(' '));
      if (fails(calls.at(-1))) throw new Error(fails(calls.at(-1)));
    };
    return { calls, ...machine(version, { driver: 'systemd' }, run) };
  }

  it.each([
    [1, `CPUShares t 517 ${quota} MemoryLimit t 67108864`],
    [2, `CPUWeight t 20 ${quota} MemoryMax t 67108864`],
  ])('starts a slice on v%i', async (version, properties) => {
    const { cgroups, calls } = withSystemd(version);
    await cgroups.ensure(podOf('a-b', { limits }), signal);
    expect(calls.map((call) => call.split(' ')[2])).toEqual([
      'kubepods.slice',
      'kubepods-besteffort.slice',
      'kubepods-burstable.slice',
      slice,
    ]);
    expect(calls.at(-1)).toBe(`StartTransientUnit ssa(sv)a(sa(sv)) ${slice} replace 7 ${accounting} ${properties} 0`);
    expect(cgroups.parentFor(podOf('a-b', { limits }))).toBe(slice);
  });

  it("is used when it is the runtime's, whatever the setting, once the runtime answers", async () => {
    const cgroupDriver = vi.fn(async () => 'systemd').mockRejectedValueOnce(new Error('away'));
    const { cgroups } = machine(2, { driver: 'cgroupfs' }, undefined, { cgroupDriver });
    const guaranteed = podOf('a-b', { limits });
    await expect(cgroups.ensure(guaranteed, signal)).rejects.toThrow('away');
    await cgroups.ensure(guaranteed, signal);
    await cgroups.ensure(podOf('c', {}), signal);
    expect([cgroups.parentFor(guaranteed), cgroupDriver.mock.calls.length]).toEqual([slice, 2]);
  });

  it('adopts a slice that is there, and stops it', async () => {
    const { cgroups, calls, mountPoint } = withSystemd(2, (call) => call.startsWith('Start') && 'Unit already exists.');
    mkdirSync(join(mountPoint, 'kubepods.slice', slice), { recursive: true });
    await cgroups.ensure(podOf('a-b', { limits }), signal);
    expect(calls.at(-1)).toContain(`SetUnitProperties sba(sv) ${slice} true 7 `);
    await cgroups.remove('a-b', signal);
    expect(calls.at(-1)).toBe(`StopUnit ss ${slice} replace`);
  });

  it('says what to check when systemd does not answer, and tries again', async () => {
    let failure = 'Failed to connect to bus';
    const { cgroups, calls } = withSystemd(2, () => failure);
    await expect(cgroups.ensure(podOf('a-b', { limits }), signal)).rejects.toThrow(/connect to bus.*cgroupDriver/);
    failure = '';
    await cgroups.ensure(podOf('a-b', { limits }), signal);
    expect(calls).toHaveLength(5);
  });
});
