import { join } from 'node:path';
import { hasCode } from '@podwright/contracts';
import { Command } from 'commander';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { backoffOf } from '../agent/agent';
import { serverOptions } from '../agent/server-plugins';
import { workspace } from '../command.test-kit';
import { agentFlagsOf, agentOptions } from '../flags/agent-flags';
import { readConfigFiles } from './read-files';
import { resolveSettings } from './resolve';
import { SETTINGS } from './settings';

const HEAD = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';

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

function parse(...argv) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  for (const option of agentOptions()) command.addOption(option);
  return agentFlagsOf(command.parse(argv, { from: 'user' }));
}

async function configure(...argv) {
  const flags = parse(...argv);
  return resolveSettings(await readConfigFiles(flags), flags.kubelet);
}

const fromFields = (fields) => resolveSettings([{ file: '/etc/k/config.yaml', fields }], {});

describe("the agent's configuration", () => {
  it("takes a kubeadm node's file and flags, with its zeros as the defaults", async () => {
    const { settings, inert } = await configure(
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
    expect(inert).toEqual(['rotateCertificates', '--bootstrap-kubeconfig', '--fail-swap-on']);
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
    const flags = ['--port', '4', '--feature-gates=B=false', '--feature-gates=C=true', '-v=4', '--anonymous-auth'];
    expect(
      (await configure('--config', config, '--config-dir', join(folder, 'conf.d'), ...flags)).settings,
    ).toMatchObject({
      maxPods: 7,
      port: 4,
      featureGates: { A: true, B: false, C: true },
      staticPodPath: join(folder, 'pods'),
      'logging.verbosity': 4,
      'authentication.anonymous.enabled': true,
    });
  });

  it('reads labels, taints, thresholds and addresses as the kubelet writes them', async () => {
    const argv = ['--node-labels=a=1,b=', '--node-labels=c=3', '--node-ip=10.0.0.1,fd00::1'];
    expect(parse(...argv)).toMatchObject({ nodeLabels: { a: '1', b: '', c: '3' }, nodeIp: ['10.0.0.1', 'fd00::1'] });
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

  it('names what it does not act on, misspellings included', () => {
    const fields = {
      maxPod: 5,
      failSwapOn: false,
      authentication: { x508: { a: 1 } },
      featureGates: { Other: true },
      readOnlyPort: 0,
    };
    expect(fromFields(fields).inert).toEqual(['maxPod', 'failSwapOn', 'authentication.x508', 'featureGates.Other']);
  });

  it('lists every bad value at once', () => {
    const files = [{ file: 'k.yaml', fields: { maxPods: 'many', authorization: 'AlwaysAllow' } }];
    expect(() => resolveSettings(files, { 'register-with-taints': 'a:Never' })).toThrow(
      /^k.yaml: maxPods must be a whole number.*\nk.yaml: authorization must hold.*\n--register-with-taints=a:Never: it must be/,
    );
  });

  it.each([
    ['kind: Pod', /KubeletConfiguration/],
    ['a: [', /line \d/],
    ['', /KubeletConfiguration/],
  ])('refuses the file %j', async (text, why) => {
    await expect(configure('--config', workspace().file('k.yaml', text))).rejects.toThrow(why);
  });

  it('gives settings or a coded error for any input', () => {
    const keys = Object.keys(SETTINGS);
    const flags = Object.values(SETTINGS).flatMap(({ flag }) => flag ?? []);
    const fields = fc.dictionary(fc.constantFrom(...keys, 'logging', '__proto__'), fc.jsonValue());
    const texts = fc.dictionary(fc.constantFrom(...flags), fc.string({ unit: fc.constantFrom(...'a1=,:<%s0.-') }));
    const holds = (given, typed) => {
      try {
        return resolveSettings([{ file: 'k', fields: given }], typed).settings.nodeStatusUpdateFrequency > 0;
      } catch (error) {
        return hasCode(error, 'invalid-config');
      }
    };
    fc.assert(fc.property(fields, texts, holds), { seed: 1, numRuns: 300 });
  });

  it.each([
    [{}, { initialMs: 10_000, maxMs: 300_000 }],
    [{ crashLoopBackOff: { maxContainerRestartPeriod: '4s' } }, { initialMs: 4000, maxMs: 4000 }],
    [{ featureGates: { ReduceDefaultCrashLoopBackOffDecay: true } }, { initialMs: 1000, maxMs: 60_000 }],
  ])('turns %j into a back-off', (fields, backoff) => {
    expect(backoffOf(fromFields(fields).settings)).toEqual(backoff);
  });

  it('lets nobody into the server by default when there is no cluster to ask', async () => {
    const { authentication, authorization } = serverOptions({ flags: parse(), settings: fromFields({}).settings });
    expect(authentication).toMatchObject({ anonymous: false, reviewToken: undefined });
    expect(await authorization.reviewAccess({})).toBe(false);
  });
});
