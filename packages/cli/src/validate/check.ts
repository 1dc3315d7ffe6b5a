import { messageOf, type Plugin, type Pod, type Problem } from '@podwright/contracts';
import { volumeKindsOf, type Backend } from '@podwright/kubelet';
import { processMayMount } from '@podwright/machine';
import type { Diagnostic, ManifestPod, Manifests, Resources } from '@podwright/manifests';
import { checkSupport, honouredFields } from '@podwright/pod-setup';
import { readinessPolicies } from '@podwright/readiness-policies';
import { firstPodOf, missingObjects, planStack, type Plan } from '@podwright/stack';

/** A note is worth knowing, and fails nothing even under `--strict`. */
export interface Finding extends Omit<Diagnostic, 'severity'> {
  severity: Diagnostic['severity'] | 'note';
}

export interface CheckOptions {
  backend: Backend;
  plugins: Plugin[];
  /** `validate` judges the manifests, which may be meant for a cluster. `run` judges whether they can start here. */
  purpose: 'validate' | 'run';
}

/** What cannot run here may well be right for a cluster. */
const FOR_A_CLUSTER = { error: 'warning', warning: 'note', note: 'note' } as const;

/** Everything that can be said of the manifests before anything starts, by file and line. */
export async function check(manifests: Resources, options: CheckOptions): Promise<{ plan: Plan; findings: Finding[] }> {
  const plugins = [readinessPolicies(), ...options.plugins];
  const findings: Finding[] = [...manifests.diagnostics];
  const running = options.purpose === 'run';
  const plan = planStack(manifests.resources, { podNetwork: options.backend.runtime.capabilities.podNetwork ?? false });
  for (const { resource, path, severity, message } of plan.findings) {
    findings.push({
      ...resource.locate(path),
      severity: running ? severity : FOR_A_CLUSTER[severity],
      code: 'one-machine',
      message,
    });
  }
  const planned = new Map(plan.workloads.map((workload) => [workload.resource.pod, firstPodOf(workload)]));
  for (const entry of manifests.pods.filter(({ pod }) => planned.has(pod) || !running)) {
    const pod = planned.get(entry.pod) ?? entry.pod;
    findings.push(...(await checkPod({ ...entry, pod }, manifests, { ...options, plugins })));
  }
  for (const { kind, name, field, ...place } of manifests.skipped) {
    const message = `skipped ${[kind, name].filter(Boolean).join(' ')}, which gives no pod`;
    findings.push({ ...place, severity: 'note', code: 'skipped', message });
  }
  const files = new Map([...new Set(findings.map(({ file }) => file))].map((file, index) => [file, index]));
  findings.sort((a, b) => files.get(a.file)! - files.get(b.file)! || (a.line ?? 0) - (b.line ?? 0));
  return { plan, findings };
}

async function checkPod(entry: ManifestPod, manifests: Manifests, options: CheckOptions): Promise<Finding[]> {
  const { pod } = entry;
  const { backend, plugins, purpose } = options;
  const { runtime } = backend;
  const running = purpose === 'run';
  const as = (severity: Finding['severity'], code: string, problems: Problem[]): Finding[] =>
    problems.map(({ path, message }) => ({ ...entry.locate(path), severity, code, message }));

  const {
    problems,
    notices,
    warnings = [],
  } = checkSupport(pod, {
    capabilities: runtime.capabilities,
    hasImages: runtime.images !== undefined,
    hasExec: runtime.exec !== undefined,
    canMount: !running || processMayMount(),
    volumeKinds: ['persistentVolumeClaim', ...volumeKindsOf(plugins)],
    honoured: honouredFields(plugins, pod),
  });
  const faults = problems.filter(({ isCertain }) => isCertain);
  const unsupported = problems.filter(({ isCertain }) => !isCertain);
  const onThisHost = !runtime.images && !runtime.capabilities.podNetwork;
  // An object whose own manifest has an error would be called missing too.
  const missing = manifests.ok ? await missingObjects(pod, manifests.objects) : [];
  return [
    ...as('error', 'invalid-pod-policy', (await Promise.all(plugins.map((plugin) => faultsBy(plugin, pod)))).flat()),
    ...as('error', 'cannot-start', faults),
    ...as('warning', 'no-effect', warnings),
    ...as(running ? 'error' : 'warning', 'unsupported-field', [...unsupported, ...(backend.unsupported?.(pod) ?? [])]),
    ...as(running ? 'warning' : 'note', 'missing-object', missing),
    ...as('note', 'no-meaning-here', onThisHost ? asOneNote(notices) : notices),
  ];
}

/** Every pod has an image and DNS defaults. One note covers both, and points at the field that the manifest did set. */
function asOneNote(notices: Problem[]): Problem[] {
  const message = "not used. Commands run on this host, with the host's network and DNS";
  return notices
    .filter(({ path }) => path.at(-1) !== 'dnsPolicy')
    .map((notice) => (notice.path.at(-1) === 'image' ? { ...notice, message } : notice));
}

async function faultsBy(plugin: Plugin, pod: Pod): Promise<Problem[]> {
  try {
    return (await plugin.validate?.(pod)) ?? [];
  } catch (error) {
    return [{ path: ['metadata'], message: `plugin ${plugin.name} could not check this pod: ${messageOf(error)}` }];
  }
}
