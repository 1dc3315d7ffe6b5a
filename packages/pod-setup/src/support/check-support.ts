import type { PodManifest } from '@podwright/contracts';
import { containersOf, PROBE_KINDS } from '@podwright/pod-model';
import { checkResources } from './check-resources';
import { checkSecurity } from './check-security';
import { checkVolumes } from './check-volumes';
import { fieldsSetIn, isSet, type Findings, type Support, type SupportOptions } from './findings';

const ENV_SOURCES = ['fieldRef', 'resourceFieldRef', 'configMapKeyRef', 'secretKeyRef'];
const OWN_NETWORK_FIELDS = [
  'hostname',
  'hostnameOverride',
  'subdomain',
  'setHostnameAsFQDN',
  'hostAliases',
  'dnsConfig',
];
const SCHEDULING_FIELDS = [
  'nodeSelector',
  'affinity',
  'tolerations',
  'topologySpreadConstraints',
  'schedulingGates',
  'priorityClassName',
];

/** Says which of a pod's fields a runtime cannot honour. It looks at nothing but its arguments. */
export function checkSupport(pod: PodManifest, options: SupportOptions): Support {
  const support: Support = { problems: [], notices: [] };
  const findings: Findings = {
    capabilities: options.capabilities,
    hasImages: options.hasImages ?? options.capabilities.mounts ?? false,
    hasExec: options.hasExec ?? true,
    hasCluster: options.hasCluster ?? false,
    hasPodCgroups: options.hasPodCgroups ?? false,
    canMount: options.canMount ?? true,
    volumeKinds: options.volumeKinds ?? [],
    allowedUnsafeSysctls: options.allowedUnsafeSysctls ?? [],
    refuse: (path, message) => support.problems.push({ path, message }),
    notice(path, message) {
      if (!support.notices.some((notice) => notice.message === message)) support.notices.push({ path, message });
    },
  };
  for (const check of [checkVolumes, checkResources, checkSecurity, checkNetwork, checkContainers, checkScheduling]) {
    check(pod, findings);
  }
  return support;
}

function checkNetwork(pod: PodManifest, findings: Findings): void {
  if (findings.capabilities.podNetwork) return;
  const why = "this runtime runs pods on the host's network, with the host's name and resolvers";
  for (const field of fieldsSetIn(pod.spec).filter((name) => OWN_NETWORK_FIELDS.includes(name))) {
    findings.refuse(['spec', field], `${why}. Remove the field, or use a container runtime`);
  }
  if (!pod.spec.hostNetwork && pod.spec.dnsPolicy !== 'Default') findings.notice(['spec', 'dnsPolicy'], why);
  for (const { container, path } of containersOf(pod)) {
    container.ports?.forEach(({ containerPort, hostPort, hostIP }, index) => {
      const field = hostIP ? 'hostIP' : hostPort && hostPort !== containerPort ? 'hostPort' : undefined;
      if (field) findings.refuse([...path, 'ports', index, field], 'this runtime maps no ports. Listen there directly');
    });
  }
}

function checkContainers(pod: PodManifest, findings: Findings): void {
  for (const { container, path } of containersOf(pod)) {
    const { lifecycle, terminationMessagePath } = container;
    if (container.image && !findings.hasImages) {
      findings.notice([...path, 'image'], 'this runtime has no images, so the image is not used');
    }
    if (terminationMessagePath && terminationMessagePath !== '/dev/termination-log' && !findings.capabilities.mounts) {
      findings.notice([...path, 'terminationMessagePath'], 'this runtime mounts no termination message file');
    }
    if (lifecycle?.stopSignal) {
      findings.refuse([...path, 'lifecycle', 'stopSignal'], "not supported. Set the image's STOPSIGNAL");
    }
    container.restartPolicyRules?.forEach(({ action }, index) => {
      if (action === 'Restart') return;
      findings.refuse([...path, 'restartPolicyRules', index, 'action'], 'only Restart is supported');
    });
    container.env?.forEach(({ valueFrom }, index) => {
      for (const source of fieldsSetIn(valueFrom).filter((name) => !ENV_SOURCES.includes(name))) {
        findings.refuse([...path, 'env', index, 'valueFrom', source], `not supported. Use ${ENV_SOURCES.join(', ')}`);
      }
    });
    if (findings.hasExec) continue;
    const handlers = [
      ...PROBE_KINDS.map((kind) => ({ at: [`${kind}Probe`], exec: container[`${kind}Probe`]?.exec })),
      ...(['postStart', 'preStop'] as const).map((hook) => ({
        at: ['lifecycle', hook],
        exec: lifecycle?.[hook]?.exec,
      })),
    ];
    for (const { at } of handlers.filter(({ exec }) => isSet(exec))) {
      findings.refuse(
        [...path, ...at, 'exec'],
        'this runtime cannot run a command in a container. Use another handler',
      );
    }
  }
}

function checkScheduling({ spec }: PodManifest, findings: Findings): void {
  if (findings.hasCluster) return;
  for (const field of fieldsSetIn(spec).filter((name) => SCHEDULING_FIELDS.includes(name))) {
    findings.notice(['spec', field], 'scheduling fields have no meaning without a cluster');
  }
}
