import { dirname } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { container, IDLE, restarts } from '../kit';
import {
  configure,
  containerCgroupOf,
  controlsOf,
  deletePods,
  MiB,
  nodeReady,
  readyPod,
  sh,
  startAgent,
  useNode,
} from './guest.test-kit';

useNode();

const unit = (property: string) => sh(`systemctl show --value -p ${property} podwright`);

it('restarts an agent that was killed, with its pods and their mounts as they were', async () => {
  await startAgent();
  const pod = await readyPod({ containers: [container('main')] });
  const state = async () => [await containerCgroupOf(pod), await sh(`grep ${pod.current.metadata.uid} /proc/1/mounts`)];
  const [before, pid] = [await state(), await unit('MainPID')];
  await sh(`kill -KILL ${pid}`);
  await nodeReady();
  expect([await unit('NRestarts'), await state(), restarts(pod.current, 'main')]).toEqual(['1', before, 0]);

  await sh('systemctl stop podwright');
  expect([await unit('Result'), await state()]).toEqual(['success', before]);
  await startAgent();
  await deletePods([pod]);
});

it('does not restart an agent whose configuration is bad', async () => {
  await configure({ cgroupDriver: 'neither' });
  onTestFinished(async () => void (await configure({})));
  await sh('systemctl restart podwright');
  await expect.poll(() => unit('ActiveState')).toBe('failed');
  expect([await unit('ExecMainStatus'), await unit('NRestarts')]).toEqual(['2', '0']);
  expect(await sh('journalctl -u podwright -n 10 -o cat')).toContain('cgroupDriver');
});

it('makes and removes slices with no D-Bus daemon', async () => {
  await sh('systemctl mask --runtime --now dbus.socket dbus.service; rm -f /run/dbus/system_bus_socket');
  onTestFinished(async () => {
    // Other tests need systemd and logind on the new bus.
    await sh(`systemctl unmask --runtime dbus.socket dbus.service; systemctl start dbus.socket dbus.service
      systemctl daemon-reexec; systemctl restart systemd-logind; systemd-inhibit --list`);
  });
  await expect(sh('busctl list')).rejects.toThrow('Failed to connect');
  await startAgent();
  const pod = await readyPod({ containers: [container('main', IDLE, { resources: { limits: { memory: '40Mi' } } })] });
  const slice = dirname(await containerCgroupOf(pod));
  expect(slice).toMatch(/^\/kubepods.slice\/kubepods-burstable.slice\/kubepods-burstable-pod\w+.slice$/);
  expect(await controlsOf(slice, ['memory.max'])).toEqual({ 'memory.max': `${40 * MiB}` });
  await deletePods([pod]);
});
