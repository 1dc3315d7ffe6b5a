import type { Container, Pod, SandboxConfig } from '@podwright/contracts';
import { containersOf, resolvePort } from '@podwright/pod-model';
import { sandboxSecurity } from '../container/security';
import type { SetupDeps } from '../deps';
import { dnsOf } from './dns';
import { kernelHostName } from './host-name';
import { sysctlsOf } from './sysctls';

export async function sandboxConfig(deps: SetupDeps, pod: Pod, attempt: number): Promise<SandboxConfig> {
  const { layout, options } = deps;
  const { mounts, podNetwork } = deps.runtime.capabilities;
  const { metadata, spec } = pod;
  const ownNetwork = podNetwork && !spec.hostNetwork;
  const containers = containersOf(pod).map(({ container }) => container);
  const ports = ownNetwork ? containers.flatMap((container) => container.ports ?? []) : [];
  return {
    pod: { name: metadata.name, namespace: metadata.namespace, uid: metadata.uid },
    attempt,
    labels: { ...metadata.labels },
    annotations: { ...metadata.annotations },
    hostname: ownNetwork ? kernelHostName(pod, options.clusterDomain) : undefined,
    dns: podNetwork ? await dnsOf(deps, pod) : undefined,
    namespaces: {
      network: spec.hostNetwork ? 'host' : 'pod',
      ipc: spec.hostIPC ? 'host' : 'pod',
      pid: spec.hostPID ? 'host' : spec.shareProcessNamespace ? 'pod' : 'container',
    },
    hostPorts: ports.flatMap((port) => (port.hostPort ? [{ ...port, hostPort: port.hostPort }] : [])),
    probePorts: [...new Set(containers.flatMap(dialledPorts))],
    logDirectory: layout.podLogs(metadata),
    scratchDirectory: mounts ? layout.scratch(metadata.uid) : undefined,
    sysctls: sysctlsOf(pod),
    security: sandboxSecurity(deps, pod),
  };
}

/** Those of the pod itself: a handler with a `host` dials somewhere else. */
function dialledPorts({ startupProbe, livenessProbe, readinessProbe, lifecycle, ports }: Container): number[] {
  const probes = [startupProbe, livenessProbe, readinessProbe];
  const targets: ({ port: number | string; host?: string } | undefined)[] = [
    ...probes.map((probe) => probe?.httpGet ?? probe?.tcpSocket ?? probe?.grpc),
    lifecycle?.postStart?.httpGet,
    lifecycle?.preStop?.httpGet,
  ];
  return targets.flatMap((target) => (target && !target.host ? (resolvePort(target.port, ports) ?? []) : []));
}
