import { existsSync, mkdirSync } from 'node:fs';
import { serve } from '@podwright/grpc-wire';
import { expect, it, onTestFinished } from 'vitest';
import { podResources } from '../../packages/devices/src/device-plugin.test-kit';
import { schema as registration } from '../../packages/plugin-registration/src/generated/registration';
import { api, container, eventually, IDLE, NODE, phase, Pod, ready, uniqueName, useAgent } from '../kit';
import { counted, createUser, gpus, ROOT, startUser } from './devices.test-kit';

const agent = useAgent();
const reasonOf = async (pod) => (await pod.until('Failed', phase('Failed'))).pod.status.reason;

it('gives each device to one pod through a restart of the agent, and lets a pod wait for its plugin', async () => {
  const options = { preStartRequired: true, getPreferredAllocationAvailable: true };
  const { plugin, resource, socket } = gpus(['a', 'b', 'c'], { options });
  await plugin.register();
  await counted(resource, 3, 3);
  const first = await startUser(resource, 2);
  expect(first.line).toBe('b,c /dev/gpu-b /dev/gpu-c');

  await agent.restart();
  await eventually("the plugin's socket is removed", () => !existsSync(socket));
  await counted(resource, 3, 0);
  const second = await createUser(resource, 1);
  await second.until('it says what it waits for', (pod) =>
    JSON.stringify(pod.status).includes(`plugin for ${resource}`),
  );
  await plugin.register();
  expect(await eventually('it has run', () => second.lines('runs')[0])).toBe('a /dev/gpu-a');
  expect(await reasonOf(await createUser(resource, 1))).toBe('UnexpectedAdmissionError');

  first.pod.touch('die');
  await eventually('a second run', () => first.pod.lines('runs').length === 2);
  expect(first.pod.lines('runs')).toEqual([first.line, first.line]);
  expect(plugin).toMatchObject({ allocated: ['b,c', 'a'], preStarted: ['b,c', 'a', 'b,c'] });
  expect(await podResources(ROOT, 'Get', { podName: second.name, podNamespace: 'default' })).toMatchObject({
    podResources: { containers: [{ name: 'main', devices: [{ resourceName: resource, deviceIds: ['a'] }] }] },
  });
});

it('takes a plugin from plugins_registry, and gives out only its healthy devices', async () => {
  const { plugin, resource, socket } = gpus(['a', 'b'], { folder: 'plugins' });
  mkdirSync(`${ROOT}/plugins`, { recursive: true });
  plugin.markUnhealthy('a');
  await plugin.listen();
  const registrar = await serve(registration, {
    socket: `${ROOT}/plugins_registry/${uniqueName('gpu')}.sock`,
    handlers: {
      GetInfo: () => ({ type: 'DevicePlugin', name: resource, endpoint: socket, supportedVersions: ['v1beta1'] }),
      NotifyRegistrationStatus: () => ({}),
    },
  });
  onTestFinished(() => registrar.close());
  await counted(resource, 2, 1);
  expect((await startUser(resource, 1)).ids).toEqual(['b']);
  registrar.close();
  await counted(resource, 2, 0);
});

it('starts pods that ask for a resource which is patched onto the Node, as far as it goes', async () => {
  const resource = `lab.test/${uniqueName('licence')}`;
  const patch = (amount) =>
    api('PATCH', `/api/v1/nodes/${NODE}/status`, { status: { capacity: { [resource]: amount } } });
  await patch('1');
  onTestFinished(() => patch(null));
  await counted(resource, 1, 1);
  const create = () =>
    Pod.create({ containers: [container('main', IDLE, { resources: { limits: { [resource]: 1 } } })] });
  await (await create()).until('Ready', ready);
  expect(await reasonOf(await create())).toBe(`OutOf${resource}`);
});
