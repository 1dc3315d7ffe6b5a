// A node with a real agent on the manual clock. Its disk, runtime and device plugin outlive each agent.
import { createAgent } from '@podwright/agent';
import { onAbort, PodwrightError, silentLog, sleep } from '@podwright/contracts';
import { nodeAdmission } from '@podwright/node';
import { container, createManualClock, memoryCheckpoints, memoryRuntime, memorySetup, pod } from '@podwright/testing';
import { createDeviceManager } from './device-manager';
import { devicesWith } from './devices';

export const GPU = 'example.com/gpu';
export const gpus = (count) => ({ resources: { limits: { [GPU]: count }, requests: { [GPU]: count } } });
export const user = (name, count, spec = {}) => pod({ containers: [container('app', gpus(count))], ...spec }, { name });

/** `latency` is that of each write and each call to the device plugin. `wrapHost` lets a test plant a bug. */
export function createNode(
  ids,
  { latency = () => 0, options = {}, wrapHost = (host) => host, onStart = () => {} } = {},
) {
  const clock = createManualClock();
  const program = ({ name }) =>
    name.startsWith('init') ? { exits: { afterMs: 100, code: 0 } } : { onTerm: { afterMs: 1500, code: 0 } };
  const machine = memoryRuntime({ clock, program, capabilities: { devices: true, mounts: true } });
  const disk = memoryCheckpoints().checkpoints;
  const pods = new Map();
  let life;
  let connection;

  const answers = {
    GetDevicePluginOptions: () => options,
    GetPreferredAllocation: ({ containerRequests: [{ available }] }) => ({
      containerResponses: [{ ids: available.toReversed() }],
    }),
    Allocate: ({ containerRequests: [request] }) => ({
      containerResponses: [
        { envs: { GPUS: request.ids.toSorted().join() }, mounts: [], devices: [], annotations: {}, cdiDevices: [] },
      ],
    }),
    PreStartContainer: () => ({}),
  };

  /** Nothing that a dead agent asks for happens, nor what it had asked for and was still under way. */
  function mortal(target, own, delay = () => 0) {
    const guard =
      (method) =>
      async (...args) => {
        const ms = delay();
        if (ms > 0) await sleep(clock, ms);
        if (own.isDead) throw new Error('the agent is dead');
        const result = await target[method](...args);
        if (method === 'startContainer') onStart();
        return result;
      };
    const methods = Object.keys(target).filter((key) => typeof target[key] === 'function' && key !== 'watch');
    return { ...target, ...Object.fromEntries(methods.map((method) => [method, guard(method)])) };
  }

  const node = {
    clock,
    machine,
    disk,
    pods,
    answers,
    calls: [],
    unhealthy: new Set(),
    async start() {
      const own = (life = {});
      const plugins = [
        { name: 'runtime', runtime: mortal(machine.runtime, own) },
        {
          name: 'disk',
          checkpoints: { ...mortal(disk, own, latency), load: disk.load, loadNodeState: disk.loadNodeState },
        },
        memorySetup(),
        nodeAdmission({ allocatable: { cpu: 1 } }),
        devicesWith(async (host) => {
          own.host = host;
          return (own.manager = createDeviceManager(wrapHost(host)));
        }),
        { name: 'source', sources: [{ name: 'test', start: (feed) => (own.feed = feed).replace([...pods.values()]) }] },
      ];
      own.agent = createAgent({ clock, log: silentLog, plugins });
      await own.agent.start();
    },
    kill() {
      life.isDead = true;
      life.agent.stop().catch(() => {});
      node.stopPlugin();
    },
    /** Stops every sandbox and container, as a reboot does. */
    async stopEverything() {
      const { signal } = new AbortController();
      for (const each of machine.containers()) each.exit(255);
      for (const { sandboxes } of await machine.runtime.list({ signal })) {
        for (const { id } of sandboxes) await machine.runtime.stopSandbox(id, signal);
      }
    },
    register(resource = GPU) {
      const own = (connection = { ended: new AbortController() });
      const client = {
        async call(method, request) {
          await sleep(clock, latency());
          if (own.ended.signal.aborted) throw new PodwrightError('unavailable', 'the plugin is gone');
          node.calls.push([method, request]);
          return answers[method](request);
        },
        stream: (_method, _request, { onMessage, signal }) =>
          new Promise((resolve) => {
            const health = (id) => (node.unhealthy.has(id) ? 'Unhealthy' : 'Healthy');
            own.list = () => onMessage({ devices: ids.map((id) => ({ id, health: health(id) })) });
            own.list();
            for (const each of [signal, own.ended.signal]) onAbort(each, resolve);
          }),
        close() {},
      };
      return life.manager.inventory.register({ resource, versions: ['v1beta1'], client, signal: life.host.signal });
    },
    stopPlugin() {
      connection?.ended.abort();
      connection = undefined;
    },
    setHealth(id, isHealthy) {
      node.unhealthy[isHealthy ? 'delete' : 'add'](id);
      connection?.list?.();
    },
    put(added) {
      pods.set(added.metadata.name, added);
      life.feed.replace([...pods.values()]);
    },
    remove(name) {
      pods.delete(name);
      life.feed.replace([...pods.values()]);
    },
    report: () => life.host.nodeReport.get(),
    statusOf: (name) => life.host.pods.list().find((view) => view.pod.metadata.name === name)?.pod.status,
    /** By `pod/container`, the devices of each that runs. */
    running: () =>
      Object.fromEntries(
        machine
          .containers()
          .filter(({ instance }) => instance.state === 'running')
          .map(({ config }) => [`${config.sandbox.pod.name}/${config.name}`, config.env.GPUS]),
      ),
  };
  return node;
}
