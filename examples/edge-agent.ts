// A durable agent with no cluster. It runs the pods that a URL lists, on containerd or Docker, and restarts none of them
// when it is restarted itself. Checkpoints, garbage collection and rotated logs come with the kubelet's plugins.
// Usage: edge-agent.ts URL [SETTINGS], as in: https://fleet.example.com/pods.json '{"runtime":"docker"}'
import { setTimeout as sleep } from 'node:timers/promises';
import { createAgent } from '@podwright/agent';
import { messageOf, type PodManifest, type PodSource } from '@podwright/contracts';
import { kubeletOptions, type KubeletSettings } from '@podwright/kubelet';
import { podValidation } from '@podwright/manifests';

const [url = '', settings = '{}'] = process.argv.slice(2);

const fleet: PodSource = {
  name: 'fleet',
  start(feed, { log, signal }) {
    const poll = async (): Promise<void> => {
      const response = await fetch(url, { signal: AbortSignal.timeout(10_000) });
      if (!response.ok) throw new Error(`status ${response.status}`);
      feed.replace((await response.json()) as PodManifest[]);
    };
    void (async () => {
      for (; !signal.aborted; await sleep(2000)) {
        await poll().catch((error) => log.warn('Keeping the pods as they are', { error: messageOf(error) }));
      }
    })();
  },
};

// The HTTP API serves the logs to whoever has a certificate from `authentication.x509.clientCAFile`, and to nobody else.
const options = await kubeletOptions(
  {
    rootDir: '/var/lib/edge-agent',
    authorization: { mode: 'AlwaysAllow' },
    ...(JSON.parse(settings) as KubeletSettings),
  },
  { plugins: [podValidation(), { name: 'fleet', sources: [fleet] }], log: { ...console, debug() {} } },
);
const agent = createAgent(options);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void agent.stop());
await agent.start();
