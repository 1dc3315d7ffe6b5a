import type { Container, Plugin, PodSetup, ResourceLimits } from '@podwright/contracts';
import { amountOf, containerHash, DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';

export interface MemorySetup extends Plugin {
  /** What the agent is given. Replace a method to make it fail. */
  podSetup: PodSetup;
}

const CPU_PERIOD_MICROS = 100_000;

function limitsOf({ resources }: Container): ResourceLimits {
  const requested = amountOf(resources, 'requests', 'cpu');
  const cpu = amountOf(resources, 'limits', 'cpu');
  const memory = amountOf(resources, 'limits', 'memory');
  return {
    ...(requested > 0 && { cpuShares: Math.floor((requested * 1024) / 1000) }),
    ...(cpu > 0 && { cpuQuotaMicros: (cpu * CPU_PERIOD_MICROS) / 1000, cpuPeriodMicros: CPU_PERIOD_MICROS }),
    ...(memory > 0 && { memoryBytes: memory }),
  };
}

/** A pod setup that touches no disk. It makes no volume, and passes on literal `env` alone. */
export function memorySetup(): MemorySetup {
  const folders = new Set<string>();
  const podSetup: PodSetup = {
    async prepare(pod) {
      folders.add(pod.metadata.uid);
    },
    sandboxConfig: async ({ metadata, spec }, attempt) => ({
      pod: metadata,
      attempt,
      labels: metadata.labels ?? {},
      annotations: metadata.annotations ?? {},
      namespaces: { network: spec.hostNetwork ? 'host' : 'pod', ipc: 'pod', pid: 'container' },
      hostPorts: [],
      probePorts: [],
      sysctls: {},
      security: {},
    }),
    containerConfig: async ({ pod, container, sandbox, attempt, image }) => ({
      sandbox,
      name: container.name,
      attempt,
      hash: containerHash(container),
      image: container.image ?? '',
      imageId: image?.id,
      command: container.command ?? [],
      args: container.args ?? [],
      env: Object.fromEntries((container.env ?? []).map(({ name, value = '' }) => [name, value])),
      mounts: [],
      resources: limitsOf(container),
      security: {},
      spec: container,
      gracePeriodSeconds: pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
    }),
    containerResources: (_pod, container) => limitsOf(container),
    async resize() {},
    pullCredentials: async () => [],
    terminationMessage: async () => '',
    async release() {},
    async remove(uid) {
      folders.delete(uid);
    },
    list: async () => [...folders],
  };
  return { name: 'memory-setup', ownMembers: ['podSetup'], setup: () => podSetup, podSetup };
}
