import { join } from 'node:path';
import { hasCode } from '@podwright/contracts';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readConfiguration, SETTINGS } from './configure';
import { serverOptions } from './features/server';
import { HEAD, workspace } from './kubelet.test-kit';
import { resolveSettings } from './settings/resolve';

const KUBEADM = `${HEAD}
authentication:
  anonymous: { enabled: false }
  webhook: { cacheTTL: 0s, enabled: true }
  x509: { clientCAFile: /etc/kubernetes/pki/ca.crt }
authorization:
  mode: Webhook
  webhook: { cacheAuthorizedTTL: 0s, cacheUnauthorizedTTL: 0s }
cgroupDriver: systemd
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
containerRuntimeEndpoint: ""
cpuManagerReconcilePeriod: 0s
crashLoopBackOff: {}
evictionPressureTransitionPeriod: 0s
fileCheckFrequency: 0s
healthzBindAddress: 127.0.0.1
healthzPort: 10248
imageMinimumGCAge: 0s
logging:
  flushFrequency: 0
  options: { json: { infoBufferSize: "0" }, text: { infoBufferSize: "0" } }
  verbosity: 0
memorySwap: {}
nodeStatusReportFrequency: 0s
nodeStatusUpdateFrequency: 0s
resolvConf: /run/systemd/resolve/resolv.conf
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
streamingConnectionIdleTimeout: 0s
`;

const inspect = ({ values, unused }) => ({ settings: values, unused });
const configure = async (...argv) =>
  inspect(await readConfiguration({}, Object.fromEntries(argv.map((flag) => /^--(.*?)=(.*)/.exec(flag).slice(1)))));
const fileOf = (fields) => ({ source: 'k.yaml', folder: '/etc/k', fields });
const fromFields = (...files) => inspect(resolveSettings(SETTINGS, files.map(fileOf)));

describe("the agent's configuration", () => {
  it("takes a kubeadm node's file and flags, with its zeros as the defaults", async () => {
    const { settings, unused } = await configure(
      '--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf',
      '--kubeconfig=/etc/kubernetes/kubelet.conf',
      `--config=${workspace().file('config.yaml', KUBEADM)}`,
      '--container-runtime-endpoint=unix:///var/run/containerd/containerd.sock',
      '--pod-infra-container-image=registry.k8s.io/pause:3.10',
      '--node-labels=',
      '--provider-id=',
      '--fail-swap-on=false',
    );
    expect(settings).toMatchObject({
      cgroupDriver: 'systemd',
      containerRuntimeEndpoint: 'unix:///var/run/containerd/containerd.sock',
      fileCheckFrequency: 20_000,
      nodeStatusUpdateFrequency: 10_000,
      'authentication.webhook.cacheTTL': 120_000,
      'authentication.x509.clientCAFile': '/etc/kubernetes/pki/ca.crt',
    });
    const declared = Object.keys(SETTINGS).filter((key) => !/^(rotateCert|bootstrapKube|failSwap)/.test(key));
    expect(unused(declared).sort()).toEqual(['--bootstrap-kubeconfig', '--fail-swap-on', 'rotateCertificates']);
  });

  it('lays drop-ins over the file and flags over both, and merges the gates', async () => {
    const { file, folder } = workspace();
    const config = file(
      'config.yaml',
      `${HEAD}maxPods: 5\nport: 1\nfeatureGates: {A: yes, B: true}\nstaticPodPath: pods`,
    );
    file('conf.d/20.conf', `${HEAD}maxPods: 7\nport: 3`);
    file('conf.d/10.conf', `${HEAD}maxPods: 6`);
    file('conf.d/30.conf.bak', 'not read');
    const flags = ['--port=4', '--feature-gates=B=false,C=true', '--v=4', '--anonymous-auth=true'];
    expect((await configure(`--config=${config}`, `--config-dir=${folder}/conf.d`, ...flags)).settings).toMatchObject({
      maxPods: 7,
      port: 4,
      featureGates: { A: true, B: false, C: true },
      staticPodPath: join(folder, 'pods'),
      'logging.verbosity': 4,
      'authentication.anonymous.enabled': true,
    });
  });

  it('reads taints and thresholds as the kubelet writes them', async () => {
    const { settings } = await configure(
      '--register-with-taints=a=b:NoSchedule,c:NoExecute',
      '--eviction-hard=memory.available<5%',
    );
    expect(settings.registerWithTaints).toEqual([
      { key: 'a', value: 'b', effect: 'NoSchedule' },
      { key: 'c', effect: 'NoExecute' },
    ]);
    expect(settings.evictionHard).toEqual({ 'memory.available': '5%' });
  });

  it('keeps the zeros that mean something', () => {
    const { settings } = fromFields({
      healthzPort: 0,
      resolvConf: '',
      eventRecordQPS: 0,
      cgroupsPerQOS: false,
      maxPods: 0,
    });
    expect(settings).toMatchObject({
      healthzPort: 0,
      resolvConf: '',
      eventRecordQPS: 0,
      cgroupsPerQOS: false,
      maxPods: 110,
    });
  });

  it.each([
    ['authentication-token-webhook-cache-ttl', 'authentication.webhook.cacheTTL'],
    ['authorization-webhook-cache-authorized-ttl', 'authorization.webhook.cacheAuthorizedTTL'],
    ['authorization-webhook-cache-unauthorized-ttl', 'authorization.webhook.cacheUnauthorizedTTL'],
    ['minimum-image-ttl-duration', 'imageMinimumGCAge'],
    ['eviction-pressure-transition-period', 'evictionPressureTransitionPeriod'],
    ['streaming-connection-idle-timeout', 'streamingConnectionIdleTimeout'],
  ])('keeps the zero of --%s, but takes one in a file or an empty flag as the default', async (flag, key) => {
    const fallback = fromFields({}).settings[key];
    expect((await configure(`--${flag}=0s`)).settings[key]).toBe(0);
    expect((await configure(`--${flag}=`)).settings[key]).toBe(fallback);
    expect((await configure(`--config=${workspace().file('k.yaml', KUBEADM)}`)).settings[key]).toBe(fallback);
  });

  it('takes a zero flag as the default for the period of a loop', async () => {
    const { settings } = await configure('--file-check-frequency=0s', '--node-status-update-frequency=0s');
    expect(settings).toMatchObject({ fileCheckFrequency: 20_000, nodeStatusUpdateFrequency: 10_000 });
  });

  it('names what it does not act on, misspellings included', () => {
    const fields = {
      maxPod: 5,
      rootDir: '/x',
      authentication: { x508: { a: 1 } },
      featureGates: { Other: true },
      readOnlyPort: 0,
    };
    expect(fromFields(fields).unused([])).toEqual(['maxPod', 'rootDir', 'authentication.x508', 'featureGates.Other']);
  });

  it('lists every bad value at once', () => {
    const files = [fileOf({ maxPods: 'many', authorization: 'AlwaysAllow' })];
    expect(() => resolveSettings(SETTINGS, files, { 'register-with-taints': 'a:Never' })).toThrow(
      /^k.yaml: maxPods must be a whole number.*\nk.yaml: authorization must hold.*\n--register-with-taints=a:Never: it must be/,
    );
  });

  it.each([
    ['kind: Pod', /KubeletConfiguration/],
    ['a: [', /line \d/],
    ['', /KubeletConfiguration/],
  ])('refuses the file %j', async (text, why) => {
    await expect(configure(`--config=${workspace().file('k.yaml', text)}`)).rejects.toThrow(why);
  });

  it('gives settings or a coded error for any input', () => {
    const keys = Object.keys(SETTINGS);
    const flags = Object.values(SETTINGS).flatMap(({ flag }) => flag ?? []);
    const fields = fc.dictionary(fc.constantFrom(...keys, 'logging', '__proto__'), fc.jsonValue());
    const texts = fc.dictionary(fc.constantFrom(...flags), fc.string({ unit: fc.constantFrom(...'a1=,:<%s0.-') }));
    const holds = (given, typed) => {
      try {
        return resolveSettings(SETTINGS, [fileOf(given)], typed).values.nodeStatusUpdateFrequency > 0;
      } catch (error) {
        return hasCode(error, 'invalid-config');
      }
    };
    fc.assert(fc.property(fields, texts, holds), { seed: 1, numRuns: 300 });
  });

  it("merges a drop-in's maps by key, and replaces its lists", () => {
    const first = { kubeReserved: { cpu: '1', memory: '1Gi', pid: 5 }, clusterDNS: ['10.0.0.1'], maxPods: 5 };
    const dropIn = { kubeReserved: { memory: '2Gi', pid: null }, clusterDNS: ['10.0.0.2'], maxPods: 0 };
    const { kubeReserved, clusterDNS, maxPods } = fromFields(first, dropIn).settings;
    expect([kubeReserved, clusterDNS, maxPods]).toEqual([{ cpu: '1', memory: '2Gi' }, ['10.0.0.2'], 110]);
  });

  it('lets a flag replace a map', () => {
    const { values } = resolveSettings(SETTINGS, [fileOf({ kubeReserved: { cpu: '1' } })], {
      'kube-reserved': 'memory=1Gi',
    });
    expect(values.kubeReserved).toEqual({ memory: '1Gi' });
  });

  it("lays a program's settings over the file that they name", async () => {
    const config = workspace().file('k.yaml', `${HEAD}maxPods: 5\nport: 1`);
    const { values } = await readConfiguration({ config, port: 2, authorization: { mode: 'AlwaysAllow' } });
    expect(values).toMatchObject({ maxPods: 5, port: 2, 'authorization.mode': 'AlwaysAllow' });
  });

  it('lets nobody into the server by default when there is no cluster to ask', async () => {
    const { authentication, authorization } = serverOptions(fromFields({}).settings, '/root');
    expect(authentication).toMatchObject({ anonymous: false, reviewToken: undefined });
    expect(await authorization.reviewAccess({})).toBe(false);
  });
});
