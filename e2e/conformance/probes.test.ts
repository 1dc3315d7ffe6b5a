import assert from 'node:assert/strict';
import { describe, it } from 'vitest';
import {
  container,
  eventually,
  exec,
  grpcTarget,
  IDLE,
  NODE_IP,
  notReady,
  now,
  Pod,
  ready,
  restarts,
  running,
  sidecar,
  sleep,
  status,
  STUBBORN,
  target,
  useAgent,
  WEB,
} from '../kit';

useAgent();

describe.concurrent('probes', () => {
  // Each of these holds for a regular container and for a sidecar alike.
  for (const kind of ['container', 'sidecar']) {
    const subject = (script, fields, podSpec = {}, files = []) =>
      Pod.create(
        kind === 'container'
          ? { containers: [container('it', script, fields)], ...podSpec }
          : { initContainers: [sidecar('it', script, fields)], containers: [container('main')], ...podSpec },
        {},
        files,
      );
    const restarted = (pod, seconds) => pod.until('a restart', (p) => restarts(p, 'it') >= 1, seconds);

    it(`${kind}: a failing exec liveness probe restarts it, with events`, async () => {
      const pod = await subject(IDLE, { livenessProbe: exec('test -e /t/ok || { echo sick; exit 1; }') }, {}, ['ok']);
      await pod.until('Ready', ready);
      await pod.stays('no restart while healthy', (p) => restarts(p, 'it') === 0, 5);
      pod.remove('ok');
      await restarted(pod);
      await pod.event('Unhealthy', /^Liveness probe failed: sick/);
      await pod.event('Killing', /ontainer it failed liveness probe/);
      assert.equal(restarts(pod.current, 'main'), 0);
      assert.equal(pod.current.status.phase, 'Running');
    });

    it(`${kind}: readiness follows its probe and never restarts it`, async () => {
      const pod = await subject(IDLE, { readinessProbe: exec('test -e /t/ok', { failureThreshold: 1 }) });
      await pod.until('running', (p) => running(p, 'it'));
      await pod.stays('not Ready', notReady, 4);
      pod.touch('ok');
      await pod.until('Ready', ready);
      pod.remove('ok');
      await pod.until('not Ready', (p) => notReady(p) && status(p, 'it').ready === false);
      await pod.stays('no restart', (p) => restarts(p, 'it') === 0, 4);
    });

    it(`${kind}: HTTP and TCP probes reach the pod's address by port name`, async () => {
      const pod = await subject(WEB, {
        ports: [{ name: 'web', containerPort: 8080 }],
        startupProbe: { tcpSocket: { port: 'web' }, periodSeconds: 1, failureThreshold: 30 },
        readinessProbe: { httpGet: { port: 'web', path: '/index.html' }, periodSeconds: 1 },
      });
      await pod.until('Ready', ready);
      assert.notEqual(pod.current.status.podIP, NODE_IP);
    });

    it(`${kind}: a gRPC probe asks for its service and follows the answer`, async () => {
      const health = await grpcTarget();
      const readinessProbe = {
        grpc: { port: health.port, service: 'shop' },
        periodSeconds: 1,
        timeoutSeconds: 5,
        failureThreshold: 1,
      };
      const pod = await subject(IDLE, { readinessProbe }, { hostNetwork: true });
      await pod.until('Ready', ready);
      health.serving = false;
      await pod.until('not Ready', notReady);
      await pod.event('Unhealthy', /NOT_SERVING/);
      assert.equal(health.services[0], 'shop');
    });

    it(`${kind}: a same-host redirect is followed to its failing target`, async () => {
      const web = await target({
        handle: (req, res) => (req.url === '/' ? res.writeHead(302, { location: '/sick' }) : res.writeHead(500)).end(),
      });
      const pod = await subject(IDLE, { livenessProbe: web.probe({ failureThreshold: 1 }) });
      await restarted(pod);
      await pod.event('Unhealthy', /HTTP probe failed with statuscode: 500/);
    });

    it(`${kind}: a redirect to another host passes, with a ProbeWarning`, async () => {
      const web = await target({
        handle: (_, res) => res.writeHead(302, { location: 'http://127.0.0.1:1/' }).end('moved away'),
      });
      const pod = await subject(IDLE, { livenessProbe: web.probe({ failureThreshold: 1 }) });
      await pod.event('ProbeWarning', /Probe terminated redirects, Response body: moved away/);
      await pod.stays('no restart', (p) => restarts(p, 'it') === 0, 4);
    });

    it(`${kind}: a startup probe holds the other probes back, then stops`, async () => {
      const [start, live, fit] = await Promise.all([target({ code: 500 }), target(), target()]);
      const pod = await subject(IDLE, {
        startupProbe: start.probe({ failureThreshold: 99 }),
        livenessProbe: live.probe(),
        readinessProbe: fit.probe(),
      });
      await pod.until('running', (p) => running(p, 'it'));
      await eventually('three seconds of startup probes', () => start.hits.at(-1).at - start.hits[0].at >= 3);
      assert.equal(live.hits.length + fit.hits.length, 0);
      assert.equal(status(pod.current, 'it').started, false);
      start.code = 200;
      await pod.until('Ready', ready);
      const seen = start.hits.length;
      await sleep(3);
      assert.equal(start.hits.length, seen);
      assert.ok(live.hits.length > 0);
    });

    it(`${kind}: a failed startup probe restarts it, though liveness would pass`, async () => {
      const pod = await subject(IDLE, {
        startupProbe: exec('false'),
        livenessProbe: exec('true'),
        readinessProbe: exec('true'),
      });
      await restarted(pod);
      await pod.event('Killing', /ontainer it failed startup probe/);
      pod.always('never Ready', notReady);
    });

    for (const probe of ['livenessProbe', 'startupProbe']) {
      it(`${kind}: the grace period of a ${probe} overrides the pod's`, async () => {
        const fields = {
          [probe]: exec('false', { failureThreshold: 1, initialDelaySeconds: 2, terminationGracePeriodSeconds: 3 }),
        };
        await restarted(await subject(STUBBORN, fields, { terminationGracePeriodSeconds: 500 }), 45);
      });
    }
  }

  it('the startup probe runs again after a restart', async () => {
    const start = await target();
    const pod = await Pod.create({
      containers: [
        container('it', 'until rm /t/die; do sleep 0.2; done 2>/dev/null; exit 1', {
          startupProbe: start.probe({ failureThreshold: 99 }),
        }),
      ],
    });
    await pod.until('Ready', ready);
    start.code = 500;
    pod.touch('die');
    await pod.until('running again', (p) => restarts(p, 'it') === 1 && running(p, 'it'));
    await pod.stays('not started', (p) => notReady(p) && !status(p, 'it').started, 4);
    start.code = 200;
    await pod.until('Ready again', ready);
  });

  it('an HTTPS probe sends the usual headers, its own headers and its query', async () => {
    const web = await target({ tls: true });
    const httpHeaders = [
      { name: 'Host', value: 'shop.test' },
      { name: 'X-Why', value: 'probe' },
    ];
    const pod = await Pod.create({
      containers: [
        container('it', IDLE, { readinessProbe: web.probe({}, { scheme: 'HTTPS', path: '/h?full=1', httpHeaders }) }),
      ],
    });
    await pod.until('Ready', ready);
    const { url, headers } = web.hits[0];
    assert.deepEqual(
      [url, headers.host, headers['x-why'], headers.accept, headers['accept-encoding']],
      ['/h?full=1', 'shop.test', 'probe', '*/*', undefined],
    );
    assert.match(headers['user-agent'], /^kube-probe\/1\.\d+/);
  });

  it('an exec probe that outlasts its timeout fails', async () => {
    const pod = await Pod.create({
      containers: [
        container('it', IDLE, { livenessProbe: exec('exec sleep 20', { timeoutSeconds: 1, failureThreshold: 1 }) }),
      ],
    });
    await pod.until('a restart', (p) => restarts(p, 'it') >= 1, 40);
  });

  it('thresholds count results in a row', async () => {
    const answers = [200, 200, 500, 200, 200, 500, 200, 200, 200, 500, 500, 200, 500, 500];
    const web = await target({ handle: (_, res, self) => res.writeHead(answers[self.hits.length - 1] ?? 200).end() });
    const pod = await Pod.create({
      containers: [container('it', IDLE, { readinessProbe: web.probe({ successThreshold: 3, failureThreshold: 3 }) })],
    });
    const { at } = await pod.until('Ready', ready);
    assert.ok(web.hits.filter((hit) => hit.at < at).length >= 9, 'Ready before three successes in a row');
    await pod.stays('Ready', ready, 8);
  });

  it('no probe runs before its initial delay', async () => {
    const web = await target();
    const pod = await Pod.create({
      containers: [container('it', `touch /t/up; ${IDLE}`, { readinessProbe: web.probe({ initialDelaySeconds: 8 }) })],
    });
    await eventually('started', () => pod.has('up'), 60, 0.02);
    const started = now();
    await pod.until('Ready', ready);
    assert.ok(web.hits[0].at - started > 6.5, `first probe after ${web.hits[0].at - started} s`);
  });

  it('an app that needs a moment to listen survives a strict liveness probe', async () => {
    await sleep(10); // A kubelet younger than the period probes at a random moment.
    const pod = await Pod.create({
      containers: [
        container('it', `sleep 4; ${WEB}`, { livenessProbe: { tcpSocket: { port: 8080 }, failureThreshold: 1 } }),
      ],
    });
    await pod.until('running', (p) => running(p, 'it'));
    await pod.stays('no restart', (p) => restarts(p, 'it') === 0 && running(p, 'it'), 14);
  });
});
