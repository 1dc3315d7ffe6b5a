// One subsystem with no agent. A supervisor of your own says what it knows, and gets the kubelet's statuses for it.
import type { ContainerFacts, Instance, StatusSink } from '@podwright/contracts';
import { isConditionTrue, withDefaults } from '@podwright/pod-model';
import { createStatusManager } from '@podwright/status-manager';

const sink: StatusSink = {
  publish: ({ pod }) => console.log(pod.status.phase, isConditionTrue(pod.status, 'Ready') ? 'ready' : 'not ready'),
};
const statuses = createStatusManager({ sinks: [sink], hostIps: ['192.0.2.1'] });

const pod = withDefaults({
  metadata: { name: 'report' },
  spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'report:1' }] },
});
const startedAt = Date.now();

async function report(job: Omit<ContainerFacts, 'name'>): Promise<void> {
  statuses.report({
    pod,
    source: 'mine',
    runtimeName: 'mine',
    stage: job.current?.exit ? 'finished' : 'active',
    startedAt,
    initialized: 0,
    containers: [{ name: 'job', ...job }],
  });
  await statuses.flush();
}

const running: Instance = {
  id: 'job-1',
  sandboxId: 'none',
  name: 'job',
  attempt: 0,
  hash: '',
  image: 'report:1',
  state: 'running',
  createdAt: startedAt,
  startedAt,
};

await report({ waiting: { reason: 'ContainerCreating' } });
await report({ current: running, started: true, ready: false });
await report({ current: running, started: true, ready: true });
// Facts that change nothing publish nothing.
await report({ current: running, started: true, ready: true });
await report({ current: { ...running, state: 'exited', exit: { code: 3, finishedAt: Date.now() } } });
