import type { PodManifest, Problem } from '@podwright/contracts';
import { containersOf, PROBE_KINDS } from '@podwright/pod-model';
import { checkFaults } from './check-faults';
import { checkResources } from './check-resources';
import { checkSecurity } from './check-security';
import { checkSpelling } from './check-spelling';
import { checkVolumes } from './check-volumes';
import { fieldsSetIn, isSet, type Checker, type Support, type SupportOptions } from './checker';
import { honouredIn } from './honoured';

const ENV_SOURCES = ['fieldRef', 'resourceFieldRef', 'configMapKeyRef', 'secretKeyRef', 'fileKeyRef'];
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

type Check = (pod: PodManifest, checker: Checker) => void;

const FIELD_CHECKS = [
  checkVolumes,
  checkResources,
  checkSecurity,
  checkSpelling,
  checkNetwork,
  checkContainers,
  checkScheduling,
];

/**
 * Says which of a pod's fields a runtime cannot honour, and which are certain to fail. It looks at nothing but its
 * arguments.
 */
export function checkSupport(pod: PodManifest, options: SupportOptions): Support {
  return runChecks([...FIELD_CHECKS, checkFaults], pod, options);
}

/** For a pod on a node, where a container that is certain to fail says so itself, and keeps no other from starting. */
export function checkFields(pod: PodManifest, options: SupportOptions): Support {
  return runChecks(FIELD_CHECKS, pod, options);
}

function runChecks(checks: Check[], pod: PodManifest, options: SupportOptions): Support {
  const isHonoured = honouredIn(pod, options.honoured ?? []);
  const [problems, warnings] = [new Map<string, Problem>(), new Map<string, Problem>()];
  const notices = new Map<string, Problem>();
  const report = (found: Map<string, Problem>, key: string, problem: Support['problems'][number]): void => {
    if (!found.has(key) && !isHonoured(problem.path)) found.set(key, problem);
  };
  const checker: Checker = {
    capabilities: options.capabilities,
    hasImages: options.hasImages ?? options.capabilities.mounts ?? false,
    hasExec: options.hasExec ?? true,
    hasCluster: options.hasCluster ?? false,
    hasPodCgroups: options.hasPodCgroups ?? false,
    canMount: options.canMount ?? true,
    volumeKinds: options.volumeKinds ?? [],
    allowedUnsafeSysctls: options.allowedUnsafeSysctls ?? [],
    refuse: (path, message) => report(problems, path.join(), { path, message }),
    fault: (path, message) => report(problems, path.join(), { path, message, isCertain: true }),
    warn: (path, message) => report(warnings, path.join(), { path, message }),
    notice: (path, message) => report(notices, message, { path, message }),
  };
  for (const check of checks) check(pod, checker);
  return {
    problems: [...problems.values()],
    notices: [...notices.values()],
    ...(warnings.size > 0 && { warnings: [...warnings.values()] }),
  };
}

function checkNetwork(pod: PodManifest, checker: Checker): void {
  if (checker.capabilities.podNetwork) return;
  const why = "this runtime runs pods on the host's network, with the host's name and resolvers";
  for (const field of fieldsSetIn(pod.spec).filter((name) => OWN_NETWORK_FIELDS.includes(name))) {
    checker.refuse(['spec', field], `${why}. Remove the field, or use a container runtime`);
  }
  if (!pod.spec.hostNetwork && pod.spec.dnsPolicy !== 'Default') checker.notice(['spec', 'dnsPolicy'], why);
  for (const { container, path } of containersOf(pod)) {
    container.ports?.forEach(({ containerPort, hostPort, hostIP }, index) => {
      const field = hostIP ? 'hostIP' : hostPort && hostPort !== containerPort ? 'hostPort' : undefined;
      if (field) checker.refuse([...path, 'ports', index, field], 'this runtime maps no ports. Listen there directly');
    });
  }
}

function checkContainers(pod: PodManifest, checker: Checker): void {
  for (const { container, path } of containersOf(pod)) {
    const { lifecycle, terminationMessagePath } = container;
    if (container.image && !checker.hasImages) {
      checker.notice([...path, 'image'], 'this runtime has no images, so the image is not used');
    }
    if (terminationMessagePath && terminationMessagePath !== '/dev/termination-log' && !checker.capabilities.mounts) {
      checker.notice([...path, 'terminationMessagePath'], 'this runtime mounts no termination message file');
    }
    if (lifecycle?.stopSignal) {
      checker.refuse([...path, 'lifecycle', 'stopSignal'], "not supported. Set the image's STOPSIGNAL");
    }
    container.restartPolicyRules?.forEach(({ action }, index) => {
      if (action === 'Restart') return;
      checker.refuse([...path, 'restartPolicyRules', index, 'action'], 'only Restart is supported');
    });
    container.env?.forEach(({ valueFrom }, index) => {
      for (const source of fieldsSetIn(valueFrom).filter((name) => !ENV_SOURCES.includes(name))) {
        checker.refuse([...path, 'env', index, 'valueFrom', source], `not supported. Use ${ENV_SOURCES.join(', ')}`);
      }
      if (valueFrom?.fileKeyRef && !checker.capabilities.mounts) {
        checker.refuse(
          [...path, 'env', index, 'valueFrom', 'fileKeyRef'],
          'this runtime has no volumes to read it from',
        );
      }
    });
    if (checker.hasExec) continue;
    const handlers = [
      ...PROBE_KINDS.map((kind) => ({ at: [`${kind}Probe`], exec: container[`${kind}Probe`]?.exec })),
      ...(['postStart', 'preStop'] as const).map((hook) => ({
        at: ['lifecycle', hook],
        exec: lifecycle?.[hook]?.exec,
      })),
    ];
    for (const { at } of handlers.filter(({ exec }) => isSet(exec))) {
      checker.refuse([...path, ...at, 'exec'], 'this runtime cannot run a command in a container. Use another handler');
    }
  }
}

function checkScheduling({ spec }: PodManifest, checker: Checker): void {
  if (checker.hasCluster) return;
  for (const field of fieldsSetIn(spec).filter((name) => SCHEDULING_FIELDS.includes(name))) {
    checker.notice(['spec', field], 'scheduling fields have no meaning without a cluster');
  }
}
