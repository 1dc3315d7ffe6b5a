import { formatPath } from '@podwright/pod-model';
import { container, pod } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { EVERYTHING, podWithVolume } from '../setup.test-kit';
import { checkSupport } from './check-support';

const withApp = (fields, spec = {}) => pod({ containers: [container('app', fields)], ...spec });
const sysctl = (name, spec = {}) => pod({ securityContext: { sysctls: [{ name, value: '1' }] }, ...spec });
const projecting = (source) => podWithVolume({ projected: { sources: [source] } });

function fields(subject, options) {
  const { problems, notices } = checkSupport(subject, options);
  const paths = (found) => found.map(({ path }) => formatPath(path).replace(/^spec\.(containers\[0\])?/, ''));
  return { problems: paths(problems), notices: paths(notices) };
}

describe('on a container runtime', () => {
  it.each([
    ['volumes[0].persistentVolumeClaim', podWithVolume({ persistentVolumeClaim: { claimName: 'c' } })],
    ['volumes[0].csi', pod({ volumes: [{ name: 'v', emptyDir: null, csi: {} }] })],
    ['volumes[0].emptyDir.medium', podWithVolume({ emptyDir: { medium: 'HugePages' } })],
    ['volumes[0].projected.sources[0].clusterTrustBundle', projecting({ clusterTrustBundle: { path: 'a' } })],
    ['volumes[0].projected.sources[0].serviceAccountToken', projecting({ serviceAccountToken: { path: 'a' } })],
    ['.volumeMounts[0].recursiveReadOnly', podWithVolume({}, { mount: { recursiveReadOnly: 'Enabled' } })],
    ['.volumeDevices', withApp({ volumeDevices: [{ name: 'v', devicePath: '/dev/x' }] })],
    ['.resources.limits["nvidia.com/gpu"]', withApp({ resources: { limits: { 'nvidia.com/gpu': 1 } } })],
    ['.resources.limits.hugepages-2Mi', withApp({ resources: { limits: { 'hugepages-2Mi': '2Mi' } } })],
    ['.resources.claims', withApp({ resources: { claims: [{ name: 'c' }] } })],
    ['resourceClaims', pod({ resourceClaims: [{ name: 'c' }] })],
    ['runtimeClassName', pod({ runtimeClassName: 'gvisor' })],
    ['hostUsers', pod({ hostUsers: false })],
    ['securityContext.supplementalGroupsPolicy', pod({ securityContext: { supplementalGroupsPolicy: 'Strict' } })],
    ['securityContext.sysctls[0]', sysctl('kernel.msgmax')],
    ['securityContext.sysctls[0]', sysctl('net.ipv4.tcp_syncookies', { hostNetwork: true })],
    ['securityContext.sysctls[0]', sysctl('kernel.shm_rmid_forced', { hostIPC: true })],
    ['.lifecycle.stopSignal', withApp({ lifecycle: { stopSignal: 'SIGUSR1' } })],
    ['.restartPolicyRules[0].action', withApp({ restartPolicyRules: [{ action: 'RestartAllContainers' }] })],
    ['.env[0].valueFrom.vaultRef', withApp({ env: [{ name: 'A', valueFrom: { vaultRef: { key: 'a' } } }] })],
  ])('refuses %s, unless a step honours it', (field, subject) => {
    expect(fields(subject, { capabilities: EVERYTHING })).toEqual({ problems: [field], notices: [] });
    const [{ path }] = checkSupport(subject, { capabilities: EVERYTHING }).problems;
    for (const honoured of [[path], [path.slice(0, -1)]]) {
      expect(fields(subject, { capabilities: EVERYTHING, honoured }).problems).toEqual([]);
    }
    expect(fields(subject, { capabilities: EVERYTHING, honoured: [[...path, 'part']] }).problems).toEqual([field]);
  });

  it('takes a list for honoured once each of its items is', () => {
    const web = withApp({ volumeDevices: [{ name: 'a' }, { name: 'b' }] });
    const items = [0, 1].map((index) => ['spec', 'containers', 0, 'volumeDevices', index]);
    const problems = (honoured) => fields(web, { capabilities: EVERYTHING, honoured }).problems;
    expect([problems(items.slice(1)), problems(items)]).toEqual([['.volumeDevices'], []]);
  });

  it.each([
    ['extendedResources', withApp({ resources: { limits: { 'nvidia.com/gpu': 1 } } })],
    ['hugePages', withApp({ resources: { limits: { 'hugepages-2Mi': '2Mi' } } })],
    ['userNamespaces', pod({ hostUsers: false })],
    ['strictGroups', pod({ securityContext: { supplementalGroupsPolicy: 'Strict' } })],
    ['recursiveReadOnly', podWithVolume({}, { mount: { readOnly: true, recursiveReadOnly: 'Enabled' } })],
  ])('accepts what the capability %s stands for', (capability, subject) => {
    expect(fields(subject, { capabilities: { ...EVERYTHING, [capability]: true } }).problems).toEqual([]);
  });

  it.each([
    ['.env[0]', withApp({ env: [{ name: 'A', value: 'a\0b' }] })],
    ['.args[1]', withApp({ args: ['a', '\0'] })],
    ['.workingDir', withApp({ workingDir: '/\0' })],
    [
      '.env[0].valueFrom.fieldRef',
      withApp({ env: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'spec.no' } } }] }),
    ],
    [
      '.env[0].valueFrom.resourceFieldRef',
      withApp({
        env: [{ name: 'A', valueFrom: { resourceFieldRef: { containerName: 'no', resource: 'limits.cpu' } } }],
      }),
    ],
    ['.volumeMounts[0].subPath', podWithVolume({}, { mount: { subPath: '../a' } })],
    ['volumes[0].hostPath', podWithVolume({ hostPath: { path: './pages' } })],
    ['volumes[0].configMap', podWithVolume({ configMap: { name: 'c', items: [{ key: 'a', path: '..data' }] } })],
    [
      'securityContext.runAsUser',
      withApp({ securityContext: { runAsNonRoot: true } }, { securityContext: { runAsUser: 0 } }),
    ],
    ['setHostnameAsFQDN', pod({ hostname: 'a'.repeat(60), subdomain: 'b', setHostnameAsFQDN: true })],
    ['dnsConfig.options[0]', pod({ dnsConfig: { options: [{ name: 'ndots', value: '1\nnameserver' }] } })],
  ])('finds the certain fault at %s', (field, subject) => {
    expect(fields(subject, { capabilities: EVERYTHING }).problems).toEqual([field]);
  });

  it('finds no fault in what is never used', () => {
    const env = [
      { name: 'A', value: '\0' },
      { name: 'A', value: 'a' },
    ];
    const web = withApp({ env }, { volumes: [{ name: 'v', hostPath: { path: 'relative' } }] });
    expect(checkSupport(web, { capabilities: EVERYTHING })).toEqual({ problems: [], notices: [] });
  });

  it.each([
    [
      { capabilities: { drop: ['CAP_NET_RAW'] } },
      'containerd ignores CAP_NET_RAW, though Docker applies it. Write NET_RAW',
    ],
    [{ capabilities: { drop: ['cap_all'] } }, 'Did you mean ALL?'],
    [{ capabilities: { add: ['NET_ADMN'] } }, 'Did you mean NET_ADMIN?'],
    [{ capabilities: { add: ['chown'], drop: ['CHOWN'] } }, 'both added and dropped'],
    [{ capabilities: { drop: ['ALL'] }, privileged: true }, 'keeps every capability'],
    [{ capabilities: { add: ['net_bind_service'], drop: ['all'] } }, undefined],
  ])('warns of %j: %s', (securityContext, message) => {
    const { problems, warnings } = checkSupport(withApp({ securityContext }), { capabilities: EVERYTHING });
    expect([problems, warnings?.map((warning) => warning.message)]).toEqual([
      [],
      message && [expect.stringContaining(message)],
    ]);
  });

  it.each(['seccomp.security.alpha.kubernetes.io/pod', 'container.apparmor.security.beta.kubernetes.io/App'])(
    'warns that the annotation %s does nothing',
    (key) => {
      const { warnings } = checkSupport(pod({}, { annotations: { [key]: 'runtime/default' } }), {
        capabilities: EVERYTHING,
      });
      expect(warnings).toMatchObject([{ path: ['metadata', 'annotations', key] }]);
    },
  );

  it.each([
    ['nodeSelector', pod({ nodeSelector: { a: 'b' }, tolerations: [{ operator: 'Exists' }] })],
    ['.resources.limits.ephemeral-storage', withApp({ resources: { limits: { 'ephemeral-storage': '1Gi' } } })],
    ['resources.limits', pod({ resources: { limits: { cpu: 1 } } })],
    ['volumes[0].emptyDir.medium', podWithVolume({ emptyDir: { medium: 'Memory' } })],
    ['securityContext.fsGroup', pod({ securityContext: { fsGroup: 0 } })],
    ['.volumeMounts[0].subPath', podWithVolume({}, { mount: { subPath: 'a' } })],
  ])('without root or a cluster, gives one notice at %s', (field, subject) => {
    expect(fields(subject, { capabilities: EVERYTHING, canMount: false })).toEqual({ problems: [], notices: [field] });
  });

  it('accepts what plugins and the operator add, but no sysctl of the whole node', () => {
    const options = {
      capabilities: EVERYTHING,
      volumeKinds: ['nfs'],
      allowedUnsafeSysctls: ['kernel.*'],
      hasCluster: true,
    };
    const fine = [
      podWithVolume({ nfs: {} }),
      sysctl('kernel.msgmax'),
      projecting({ serviceAccountToken: { path: 'a' } }),
    ];
    expect(fine.flatMap((subject) => fields(subject, options).problems)).toEqual([]);
    expect(fields(sysctl('kernel.panic'), options).problems).toHaveLength(1);
  });
});

describe('on a runtime with no capabilities', () => {
  const options = { capabilities: {}, hasExec: false };

  it.each([
    ['.volumeMounts[0]', podWithVolume({ emptyDir: {} })],
    ['.resources.limits.memory', withApp({ resources: { limits: { memory: '1Gi' } } })],
    ['securityContext.runAsUser', pod({ securityContext: { runAsUser: 0 } })],
    ['.securityContext.allowPrivilegeEscalation', withApp({ securityContext: { allowPrivilegeEscalation: false } })],
    ['.securityContext.capabilities', withApp({ securityContext: { capabilities: { drop: ['ALL'] } } })],
    ['.securityContext.seccompProfile', withApp({ securityContext: { seccompProfile: { type: 'RuntimeDefault' } } })],
    ['securityContext.sysctls', sysctl('net.ipv4.tcp_syncookies')],
    ['shareProcessNamespace', pod({ shareProcessNamespace: true })],
    ['hostAliases', pod({ hostAliases: [{ ip: '::1', hostnames: ['a'] }] })],
    ['dnsConfig', pod({ dnsConfig: { searches: ['a'] } })],
    ['.ports[0].hostPort', withApp({ ports: [{ containerPort: 80, hostPort: 8080 }] })],
    ['.livenessProbe.exec', withApp({ livenessProbe: { exec: { command: ['true'] } } })],
  ])('refuses %s', (field, subject) => {
    expect(fields(subject, options).problems).toEqual([field]);
  });

  it('lets fields that ask for nothing pass, and says once what has no meaning', () => {
    const securityContext = {
      privileged: false,
      allowPrivilegeEscalation: true,
      capabilities: { add: [] },
      seccompProfile: { type: 'Unconfined' },
    };
    const ports = [{ containerPort: 80, hostPort: 80 }];
    const web = pod({
      containers: [container('a', { securityContext, ports }), container('b')],
      securityContext: {},
      hostAliases: null,
    });
    expect(fields(web, options)).toEqual({ problems: [], notices: ['dnsPolicy', '.image'] });
  });
});
