// The least that makes an agent: a runtime, a source of pods and a sink for their statuses.
import { createAgent } from '@podwright/agent';
import type { PodManifest, PodSource, StatusSink } from '@podwright/contracts';
import { podValidation } from '@podwright/manifests';
import { processRuntime } from '@podwright/runtime-process';

const hello: PodManifest = {
  metadata: { name: 'hello' },
  spec: {
    restartPolicy: 'Never',
    initContainers: [{ name: 'first', command: ['true'] }],
    containers: [{ name: 'main', command: ['sleep', '1'] }],
  },
};

// A source may call `put` and `remove` for as long as the agent runs. This one has one pod.
const source: PodSource = { name: 'fixed', start: (feed) => feed.replace([hello]) };

const sink: StatusSink = {
  publish({ pod, stage }) {
    console.log(pod.metadata.name, pod.status.phase);
    if (stage === 'finished') void shutDown();
  },
};

const agent = createAgent({
  plugins: [
    processRuntime(),
    podValidation({ reject: true }),
    { name: 'hello', sources: [source], statusSinks: [sink] },
  ],
});

async function shutDown(): Promise<void> {
  await agent.terminatePods();
  await agent.stop();
}

process.once('SIGINT', () => void shutDown());
await agent.start();
