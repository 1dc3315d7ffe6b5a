import type { ContainerConfig, RunScope, SandboxConfig } from '@podwright/contracts';
import type { Draft } from '@podwright/grpc-wire';
import type * as cri from './generated/cri';
import { ANNOTATION, LABEL, ownerLabels } from './labels';
import { toResources } from './resources';
import { containerSecurity, sandboxSecurity, toIdMappings } from './security';

const PROPAGATION = {
  None: 'PROPAGATION_PRIVATE',
  HostToContainer: 'PROPAGATION_HOST_TO_CONTAINER',
  Bidirectional: 'PROPAGATION_BIDIRECTIONAL',
} as const;

export function toSandboxConfig(config: SandboxConfig, scope?: RunScope): Draft<cri.PodSandboxConfig> {
  const { pod, attempt } = config;
  // A pod with a run's label would be hidden from the agent, and never be stopped.
  const { [LABEL.run]: _reserved, ...labels } = config.labels;
  return {
    // The runtime reserves names made from this, and two runs of one manifest have the same pod UID.
    metadata: { name: pod.name, namespace: pod.namespace, uid: scope ? `${pod.uid}-${scope.id}` : pod.uid, attempt },
    labels: { ...labels, ...ownerLabels(pod, scope) },
    annotations: config.annotations,
    hostname: config.hostname,
    logDirectory: config.logDirectory,
    dnsConfig: config.dns,
    portMappings: config.hostPorts.map(({ hostIP, ...port }) => ({ ...port, hostIp: hostIP })),
    linux: { cgroupParent: config.cgroupParent, sysctls: config.sysctls, securityContext: sandboxSecurity(config) },
  };
}

function annotationsOf({ hash, attempt, spec, gracePeriodSeconds }: ContainerConfig): Record<string, string> {
  return {
    [ANNOTATION.hash]: hash,
    [ANNOTATION.restartCount]: String(attempt),
    [ANNOTATION.messagePath]: spec.terminationMessagePath ?? '',
    [ANNOTATION.messagePolicy]: spec.terminationMessagePolicy ?? 'File',
    [ANNOTATION.grace]: String(gracePeriodSeconds),
    ...(spec.lifecycle?.preStop && { [ANNOTATION.preStop]: JSON.stringify(spec.lifecycle.preStop) }),
    ...(spec.ports?.length ? { [ANNOTATION.ports]: JSON.stringify(spec.ports) } : {}),
  };
}

export function toContainerConfig(config: ContainerConfig, scope?: RunScope): Draft<cri.ContainerConfig> {
  const { name, attempt, image, spec } = config;
  const ids = toIdMappings(config.sandbox.userNamespace);
  return {
    metadata: { name, attempt },
    labels: { ...ownerLabels(config.sandbox.pod, scope), [LABEL.containerName]: name },
    annotations: { ...config.annotations, ...annotationsOf(config) },
    image: { image: config.imageId ?? image, userSpecifiedImage: image },
    command: config.command,
    args: config.args,
    workingDir: config.workingDir,
    envs: Object.entries(config.env).map(([key, value]) => ({ key, value })),
    mounts: config.mounts.map(({ hostPath, containerPath, readOnly, propagation, recursiveReadOnly }) => ({
      hostPath,
      containerPath,
      readonly: readOnly,
      propagation: PROPAGATION[propagation ?? 'None'],
      recursiveReadOnly: readOnly && recursiveReadOnly ? true : undefined,
      uidMappings: ids,
      gidMappings: ids,
    })),
    devices: config.devices,
    cdiDevices: config.cdiDevices?.map((device) => ({ name: device })),
    logPath: `${name}/${attempt}.log`,
    stdin: spec.stdin,
    stdinOnce: spec.stdinOnce,
    tty: spec.tty,
    linux: { resources: toResources(config.resources), securityContext: containerSecurity(config.security, config) },
  };
}
