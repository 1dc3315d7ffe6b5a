import { expect } from 'vitest';
import {
  api,
  beyond,
  container,
  eventually,
  exec,
  IDLE,
  NAMESPACE,
  Pod,
  ready,
  restarts,
  uniqueName,
  useAgent,
} from '../kit';

useAgent();

beyond('an EndpointSlice stays ready while an excluded container crash-loops', async () => {
  const labels = { app: uniqueName('web') };
  const annotations = { 'podwright/readiness-exclude': 'logs', 'podwright/restart-backoff': '{"maxSeconds": 1}' };
  const main = container('main', IDLE, { readinessProbe: exec('test -e /t/main', { failureThreshold: 1 }) });
  const pod = await Pod.create({ containers: [main, container('logs', 'exit 1')] }, { labels, annotations }, ['main']);
  await pod.until('Ready', ready);
  await api('POST', `${NAMESPACE}/services`, {
    metadata: { name: labels.app },
    spec: { selector: labels, ports: [{ port: 80 }] },
  });

  const slices = `/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=${labels.app}`;
  const slice = async () => (await api('GET', slices)).items[0];
  const isReady = async () => (await slice())?.endpoints?.[0]?.conditions.ready;
  await eventually('a ready endpoint', isReady, 60, 0.2);

  // The generation rises with any change to the endpoints, however brief.
  const { generation } = (await slice()).metadata;
  const before = restarts(pod.current, 'logs');
  await pod.until('three more crashes', (current) => restarts(current, 'logs') >= before + 3, 30);
  expect([(await slice()).metadata.generation, await isReady()]).toEqual([generation, true]);

  pod.remove('main');
  await eventually('an unready endpoint', async () => (await isReady()) === false, 30, 0.2);
  await api('DELETE', `${NAMESPACE}/services/${labels.app}`);
});
