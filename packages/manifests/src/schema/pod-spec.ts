// A pod's spec, with what the API server checks across its fields.
import { closestName, DEFAULT_GRACE_SECONDS, parseQuantity } from '@podwright/pod-model';
import { formatCount, LIMITS } from '../limits';
import type { ContainerFields } from './container';
import { quote, type Field } from './field';
import { specFields, type SpecFields } from './pod-fields';
import { duplicateCheck, object } from './structures';

function containersIn(spec: SpecFields, field: Field): [ContainerFields, Field][] {
  return (['containers', 'initContainers'] as const).flatMap((list) =>
    (spec[list] ?? []).map((container, index): [ContainerFields, Field] => [container, field.at(list, index)]),
  );
}

function checkContainers(spec: SpecFields, field: Field): void {
  const containers = containersIn(spec, field);
  if (containers.length > LIMITS.podContainers) {
    const message = `the pod is over the limit of ${formatCount(LIMITS.podContainers)} containers`;
    field.at('containers').error('limit-exceeded', message, 'Split it into several pods.');
  }
  const checkUnique = duplicateCheck();
  for (const [{ name }, at] of containers) checkUnique(name, at.at('name'));
}

function checkReferences(spec: SpecFields, field: Field): void {
  const volumes = new Map(spec.volumes?.map((volume) => [volume.name ?? '', volume]));
  const resourceClaims = new Map(spec.resourceClaims?.map((claim) => [claim.name ?? '', claim]));
  const find = <T>(name: string | undefined, among: Map<string, T>, list: string, at: Field): T | undefined => {
    if (!name || among.has(name) || field.at(list).isFaulty) return among.get(name ?? '');
    const near = among.size <= 100 && closestName(name, among.keys());
    return at.error(
      'not-found',
      `${quote(name)} is not among the pod's ${list}`,
      near ? `Did you mean ${near}?` : 'Add it.',
    );
  };
  for (const [{ volumeMounts, volumeDevices, resources }, at] of containersIn(spec, field)) {
    volumeMounts?.forEach(({ name }, index) => find(name, volumes, 'volumes', at.at('volumeMounts', index, 'name')));
    resources?.claims?.forEach(({ name }, index) =>
      find(name, resourceClaims, 'resourceClaims', at.at('resources', 'claims', index, 'name')),
    );
    volumeDevices?.forEach(({ name }, index) => {
      const device = at.at('volumeDevices', index, 'name');
      const volume = find(name, volumes, 'volumes', device);
      if (!volume || volume.persistentVolumeClaim || volume.ephemeral) return;
      device.invalid('a device must come from a claim', 'Use volumeMounts for this volume.');
    });
  }
}

function checkHostPorts(spec: SpecFields, field: Field): void {
  const shared = duplicateCheck();
  containersIn(spec, field).forEach(([{ ports }, at], position) => {
    const regular = position < (spec.containers?.length ?? 0);
    // Init containers run one at a time.
    const checkUnique = regular ? shared : duplicateCheck();
    ports?.forEach(({ containerPort, hostPort, hostIP, protocol }, index) => {
      const port = at.at('ports', index, 'hostPort');
      if (regular && spec.hostNetwork && hostPort && containerPort && hostPort !== containerPort) {
        port.invalid('must equal containerPort when hostNetwork is true', 'Remove it.');
      }
      const taken = hostPort || (spec.hostNetwork && containerPort);
      if (taken) checkUnique(`${hostIP ? `${hostIP}:` : ''}${taken}/${protocol || 'TCP'}`, port);
    });
  });
}

function checkHooks(spec: SpecFields, field: Field): void {
  const grace = spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  for (const [{ lifecycle }, at] of containersIn(spec, field)) {
    for (const hook of ['postStart', 'preStop'] as const) {
      if ((lifecycle?.[hook]?.sleep?.seconds ?? -Infinity) <= grace) continue;
      const fix = 'Shorten it, or raise terminationGracePeriodSeconds.';
      at.at('lifecycle', hook, 'sleep', 'seconds').invalid(`is longer than the grace period of ${grace} s`, fix);
    }
    if (lifecycle?.stopSignal && !spec.os) at.at('lifecycle', 'stopSignal').forbid('needs spec.os.name', 'Set that.');
  }
}

function checkNamespaces(spec: SpecFields, field: Field): void {
  if (spec.shareProcessNamespace && spec.hostPID)
    field.at('shareProcessNamespace').forbid('may not be set with hostPID');
  for (const name of ['hostNetwork', 'hostPID', 'hostIPC'] as const) {
    if (spec.hostUsers === false && spec[name]) field.at(name).forbid('may not be set when hostUsers is false');
  }
  for (const [{ securityContext, volumeDevices }, at] of containersIn(spec, field)) {
    if (volumeDevices?.length && spec.hostUsers === false)
      at.at('volumeDevices').forbid('may not be set when hostUsers is false');
    if (securityContext?.procMount !== 'Unmasked' || spec.hostUsers === false) continue;
    at.at('securityContext', 'procMount').forbid('Unmasked needs hostUsers: false', 'Set that, or remove this.');
  }
  spec.securityContext?.sysctls?.forEach(({ name = '' }, index) => {
    const ipc = /^(kernel[./](shm|msg|sem$)|fs[./]mqueue[./])/.test(name);
    const shared = (spec.hostNetwork && /^net[./]/.test(name) && 'hostNetwork') || (spec.hostIPC && ipc && 'hostIPC');
    if (shared) field.at('securityContext', 'sysctls', index, 'name').forbid(`may not be set with ${shared}`);
  });
}

function checkDns({ dnsPolicy, dnsConfig }: SpecFields, field: Field): void {
  if (dnsPolicy !== 'None' || dnsConfig?.nameservers?.length) return;
  field.at('dnsConfig', 'nameservers').missing('With dnsPolicy: None, give one server or more.');
}

const PORTABLE_SECURITY = ['runAsNonRoot', 'windowsOptions'];

function checkOs(spec: SpecFields, field: Field): void {
  const os = spec.os?.name;
  if (!os) return;
  const owners: [{ securityContext?: object }, Field][] = [[spec, field], ...containersIn(spec, field)];
  for (const [{ securityContext = {} }, at] of owners) {
    for (const name of Object.keys(securityContext)) {
      const foreign = os === 'windows' ? !PORTABLE_SECURITY.includes(name) : name === 'windowsOptions';
      if (foreign) at.at('securityContext', name).forbid(`may not be set for a ${os} pod`);
    }
  }
  if (os !== 'windows') return;
  for (const name of ['hostPID', 'hostIPC', 'hostUsers', 'shareProcessNamespace', 'resources'] as const) {
    const isSet = name === 'hostPID' || name === 'hostIPC' ? spec[name] : spec[name] !== undefined;
    if (isSet) field.at(name).forbid('may not be set for a windows pod');
  }
}

function checkPodResources(spec: SpecFields, field: Field): void {
  const { requests = {}, limits = {}, claims } = spec.resources ?? {};
  if (claims?.length) field.at('resources', 'claims').forbid('may only be set for a container');
  for (const [side, amounts] of Object.entries({ requests, limits })) {
    for (const name of Object.keys(amounts).filter((each) => !/^(cpu$|memory$|hugepages-)/.test(each))) {
      field.at('resources', side, name).forbid('a whole pod takes only cpu, memory and huge pages');
    }
  }
  for (const name of ['cpu', 'memory']) {
    const [limit, ceiling] = [limits[name], requests[name] ?? limits[name]];
    let asked = 0;
    spec.containers?.forEach(({ resources: own }, index) => {
      asked += parseQuantity(own?.requests?.[name] ?? own?.limits?.[name] ?? 0, -3);
      if (!limit || parseQuantity(own?.limits?.[name] ?? 0) <= parseQuantity(limit)) return;
      const at = field.at('containers', index, 'resources', 'limits', name);
      at.invalid(`is more than the pod's limit of ${limit}`, 'Lower it.');
    });
    if (!ceiling || asked <= parseQuantity(ceiling, -3)) continue;
    const at = field.at('resources', requests[name] ? 'requests' : 'limits', name);
    at.invalid('is less than the containers request between them', 'Raise it.');
  }
}

export const podSpec = object(
  specFields,
  checkContainers,
  checkReferences,
  checkHostPorts,
  checkHooks,
  checkNamespaces,
  checkDns,
  checkOs,
  checkPodResources,
);
