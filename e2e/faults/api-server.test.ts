import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import {
  api,
  daemon,
  eventually,
  NAMESPACE,
  now,
  Pod,
  ready,
  restarts,
  sleep,
  status,
  target,
  uniqueName,
  useAgent,
} from '../kit';
import { allReady, held, isNodeReady, kill, noteTraces, QUICK_RESTARTS, watchOver, witness } from './faults.test-kit';

const OUTAGE_SECONDS = 60;
const apiServer = daemon('apiserver');
const agent = useAgent();

const starts = (pod, count) =>
  eventually(`${pod.name} has started ${count} times`, () => pod.lines('app').length === count, 20);

function crash(pod) {
  const count = pod.lines('app').length;
  pod.touch('app.die');
  return starts(pod, count + 1);
}

/** Takes connections on the API server's port and never answers, until the function that it returns is called. */
async function playDead() {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(6443, '127.0.0.1'), 'listening');
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}

it('supervises its pods through a minute without the API server, and two restarts within it', async () => {
  const expectNothingLeft = await noteTraces();
  const name = uniqueName('settings');
  await api('POST', `${NAMESPACE}/configmaps`, { metadata: { name }, data: { COLOUR: 'teal' } });
  await api('POST', `${NAMESPACE}/secrets`, { metadata: { name }, stringData: { WORD: 'hush' } });
  const { clusterIP } = (await api('GET', `${NAMESPACE}/services/kubernetes`)).spec;

  // It is well again once its container has been restarted.
  const ailment = await target({
    handle: (_, response, { code }) => response.writeHead(sickening?.lines('app').length === 1 ? code : 200).end(),
  });
  const [well, unwell] = await Promise.all([target(), target()]);
  const liveBy = (server) => ({ livenessProbe: server.probe({ failureThreshold: 1 }) });
  const create = (app, spec = {}) => Pod.create({ containers: [app], ...spec }, QUICK_RESTARTS);
  const mounting = { envFrom: [{ configMapRef: { name } }], volumeMounts: [{ name: 's', mountPath: '/s' }] };
  const secretly = { envFrom: [{ secretRef: { name } }] };
  let sickening = undefined;
  const pods = await Promise.all([
    create(witness('app', { ...liveBy(well), readinessProbe: well.probe() })),
    create(witness('app', mounting, '$COLOUR $KUBERNETES_SERVICE_HOST `cat /s/WORD`'), {
      volumes: [{ name: 's', secret: { secretName: name } }],
    }),
    create(witness('app', { ...secretly, ...liveBy(unwell) }, '$WORD')),
    create(witness('app')),
    create(witness('app')),
    create(witness('app', liveBy(ailment))).then((pod) => (sickening = pod)),
  ]);
  const [healthy, crashing, secretive, dead, homeless] = pods;
  await allReady(pods);
  const expectUntouched = watchOver(healthy);
  const homelessIds = await held(homeless);

  // This agent has started none of them, and must have read what they need all the same.
  await agent.restart();
  await agent.nodeReady();
  const probed = well.hits.length;
  await eventually('it has taken them up', () => well.hits.length >= probed + 4);
  onTestFinished(apiServer.start);
  await apiServer.stop();
  const downAt = now();
  await crash(secretive);

  await agent.stop();
  dead.touch('app.die');
  await Promise.all([eventually('it has died', () => !dead.has('app.die')), ...homelessIds.toReversed().map(kill)]);
  await sleep(1);
  agent.start();
  ailment.code = unwell.code = 500;
  await starts(sickening, 2);
  await crash(crashing);
  await eventually('the sick one is spared', () => agent.log().includes('is spared'));

  const hangUp = await playDead();
  try {
    await agent.restart();
    await eventually('the sick one is spared again', () => agent.log().includes('is spared'), 25);
    await crash(crashing);
    await sleep(downAt + OUTAGE_SECONDS - now());
  } finally {
    hangUp();
  }
  expect([secretive, dead, homeless].map((pod) => pod.lines('app').length)).toEqual([2, 1, 1]);
  expect(await held(homeless)).toEqual(homelessIds);

  apiServer.start();
  await eventually('the sick one is restarted at last', () => secretive.lines('app').length >= 3, 60, 0.02);
  unwell.code = 200;
  for (const pod of [dead, homeless]) await starts(pod, 2);
  const isTrue = (pod) => ready(pod.current) && restarts(pod.current, 'app') === pod.lines('app').length - 1;
  await eventually('every status is true', () => pods.every(isTrue));
  await eventually('the node is Ready', isNodeReady);

  expectUntouched();
  expect(crashing.lines('app')).toEqual(Array(3).fill(`teal ${clusterIP} hush`));
  expect(new Set(secretive.lines('app'))).toEqual(new Set(['hush']));
  expect(sickening.lines('app')).toHaveLength(2);
  expect(status(sickening.current, 'app').lastState.terminated.message).toContain('its liveness probe');
  await expectNothingLeft();
}, 240_000);
