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
    ['.env[0].valueFrom.fileKeyRef', withApp({ env: [{ name: 'A', valueFrom: { fileKeyRef: { key: 'a' } } }] })],
  ])('refuses %s', (field, subject) => {
    expect(fields(subject, { capabilities: EVERYTHING })).toEqual({ problems: [field], notices: [] });
  });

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
