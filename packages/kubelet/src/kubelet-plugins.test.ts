import { describe, expect, it } from 'vitest';
import { kubeletOptions } from './kubelet-options';
import { HEAD, pluginsFor, workspace } from './kubelet.test-kit';
import { replacementOf, withUserPlugins } from './user-plugins';

const unusedWarning = (names) => [`Podwright does not act on these settings: ${names}`];

describe('kubeletPlugins', () => {
  it('leaves out what the settings turn off, and does not call those settings unused', async () => {
    const off = await pluginsFor({ enableServer: false, port: 1 });
    const on = await pluginsFor({ staticPodPath: '/pods' });
    expect(on.names).toEqual(expect.arrayContaining(['kubelet-server', 'metrics', 'static-pods']));
    expect(off.names.filter((name) => /^(kubelet-server|metrics|static-pods|cluster)$/.test(name))).toEqual([]);
    expect(off.warnings).toEqual([]);
  });

  it('has each plugin declare its keys and flags', async () => {
    const { named } = await pluginsFor({ staticPodPath: '/pods' });
    expect(named('static-pods').actsOn).toEqual([
      'staticPodPath',
      '--pod-manifest-path',
      'fileCheckFrequency',
      '--file-check-frequency',
    ]);
  });

  it("counts what a user's plugin acts on, and lets it read the values", async () => {
    const fields =
      'widgets: { count: 2, colour: red }\ncpuManagerPolicy: static\nfeatureGates: { Mine: true, Other: true }';
    const config = workspace().file('k.yaml', HEAD + fields);
    const actsOn = ['widgets.count', 'cpuManagerPolicy', 'featureGates.Mine', '--max-pods'];
    const { named, warnings } = await pluginsFor({ config }, [{ name: 'mine', actsOn }]);
    expect(warnings).toEqual(unusedWarning('widgets.colour, featureGates.Other'));
    expect(actsOn.map(named('kubelet-configuration').provides[0].get().get)).toEqual([2, 'static', true, 110]);
  });

  it('names the CPU, memory and topology managers, which it lacks', async () => {
    const fields = 'cpuManagerPolicy: static\nmemoryManagerPolicy: Static\ntopologyManagerPolicy: restricted';
    const { warnings } = await pluginsFor({ config: workspace().file('k.yaml', HEAD + fields) });
    expect(warnings).toEqual(unusedWarning('cpuManagerPolicy, memoryManagerPolicy, topologyManagerPolicy'));
  });

  it('shows the fields in force at /configz, and none that it does not know', async () => {
    const config = workspace().file('k.yaml', `${HEAD}maxPods: 7\nstaticPodURLHeader: { Authorization: [hunter2] }`);
    const { json } = (await pluginsFor({ config })).named('kubelet-configuration').routes['GET /configz']();
    expect(json.kubeletconfig).toMatchObject({
      maxPods: 7,
      fileCheckFrequency: '20s',
      authorization: { mode: 'Webhook' },
    });
    expect(JSON.stringify(json)).not.toMatch(/hunter2|rootDir/);
  });

  it.each([
    [{}, undefined],
    [{ crashLoopBackOff: { maxContainerRestartPeriod: '4s' } }, { initialMs: 4000, maxMs: 4000 }],
    [{ featureGates: { ReduceDefaultCrashLoopBackOffDecay: true } }, { initialMs: 1000, maxMs: 60_000 }],
  ])('turns %j into a back-off', async (settings, backoff) => {
    const { named } = await pluginsFor(settings);
    expect(named('crash-loop-back-off')?.backoff({ initialMs: 10_000, maxMs: 300_000 })).toEqual(backoff);
  });
});

it.each([
  [{}, undefined],
  [{ serializeImagePulls: false }, undefined],
  [{ serializeImagePulls: true }, 1],
  [{ serializeImagePulls: false, maxParallelImagePulls: 3 }, 3],
])('turns %j into a bound on parallel pulls of %s', async (settings, bound) => {
  const node = { rootDir: workspace().folder, runtime: 'process', nodeIp: ['127.0.0.1'], hostnameOverride: 'n' };
  expect((await kubeletOptions({ ...node, ...settings })).maxParallelImagePulls).toBe(bound);
});

describe("a user's plugin", () => {
  it('replaces the setup, whose settings are then unused', async () => {
    const mine = { name: 'mine', setup: () => ({}) };
    const { plugins, warnings } = await pluginsFor({ clusterDomain: 'a.test' }, [mine]);
    expect(plugins.filter(({ setup }) => setup)).toEqual([mine]);
    expect(warnings).toEqual(unusedWarning('clusterDomain'));
  });

  it('replaces the default runtime, in its place among the guards', async () => {
    const mine = { name: 'mine', runtime: { capabilities: {} } };
    const { plugins, names } = await pluginsFor({ runtime: undefined }, [mine]);
    expect(plugins.filter(({ runtime }) => runtime)).toEqual([mine]);
    expect(names.indexOf('mine')).toBeLessThan(names.indexOf('takeover-guard'));
  });

  it('replaces the plugin of its name, unless the name is reserved', async () => {
    const [backOff, lock] = [{ name: 'crash-loop-back-off' }, { name: 'root-dir-lock' }];
    const { plugins } = await pluginsFor({ crashLoopBackOff: { maxContainerRestartPeriod: '4s' } }, [backOff, lock]);
    expect(plugins.filter(({ name }) => name === backOff.name)).toEqual([backOff]);
    expect(plugins.filter(({ name }) => name === lock.name)).toHaveLength(2);
  });

  it('may have the name of any built-in one, and leave no plugin without a service that it needs', async () => {
    const runtime = { name: 'mine', runtime: { capabilities: { mounts: true, devices: true, runtimeHandlers: true } } };
    const kubeconfig = workspace().file('kubeconfig', '');
    const settings = { runtime: undefined, kubeconfig, rotateCertificates: true, serverTLSBootstrap: true };
    const { names } = await pluginsFor(settings, [runtime]);
    expect(names).toEqual(expect.arrayContaining(['storage', 'plugin-registration', 'serving-certificate']));
    for (const name of names.filter((name) => replacementOf({ name }, [{ name }]))) {
      const { plugins } = await pluginsFor(settings, [runtime, { name }]);
      const provided = plugins.flatMap(({ provides = [] }) => provides.map(({ key }) => key.name));
      const missing = plugins.flatMap(({ needs = [] }) => needs).filter((key) => !provided.includes(key.name));
      expect(missing, name).toEqual([]);
    }
  });

  it('replaces a kind of volume, and leaves the others', () => {
    const mine = { name: 'mine', volumeKinds: { nfs: {} } };
    expect(withUserPlugins([{ name: 'built-in', volumeKinds: { nfs: {}, iscsi: {} } }], [mine])).toEqual([
      { name: 'built-in', volumeKinds: { iscsi: {} } },
      mine,
    ]);
  });
});
