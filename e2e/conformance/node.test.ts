import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { describe, it } from 'vitest';
import {
  api,
  container,
  eventually,
  exec,
  IDLE,
  kubectl,
  LAB,
  NAMESPACE,
  NODE_IP,
  Pod,
  PODS,
  ready,
  sidecar,
  uniqueName,
  useAgent,
  WEB,
} from '../kit';

async function output(script, podSpec = {}, fields = {}) {
  const pod = await Pod.create({
    restartPolicy: 'Never',
    ...podSpec,
    containers: [container('main', `(${script}) >/t/out 2>&1; true`, fields)],
  });
  await pod.until('Succeeded', (p) => p.status.phase === 'Succeeded');
  return { pod, text: pod.read('out') };
}

useAgent();

describe.concurrent('node', () => {
  for (const hostNetwork of [false, true]) {
    it(`hostAliases reach /etc/hosts with hostNetwork ${hostNetwork}`, async () => {
      const { pod, text } = await output('cat /etc/hosts', {
        hostNetwork,
        hostAliases: [{ ip: '127.0.0.9', hostnames: ['foo', 'bar'] }],
      });
      assert.match(text, /^127\.0\.0\.9\tfoo\tbar$/m);
      assert.ok(text.includes(hostNetwork ? readFileSync('/etc/hosts', 'utf8') : `\t${pod.name}\n`));
    });
  }

  it('env, DNS and volumes come from the pod, ConfigMaps and Secrets', async () => {
    const name = uniqueName('data');
    await api('POST', `${NAMESPACE}/configmaps`, { metadata: { name }, data: { colour: 'blue' } });
    await api('POST', `${NAMESPACE}/secrets`, { metadata: { name }, stringData: { word: 'hush' } });
    const { pod, text } = await output(
      'echo $WHO $BOTH $word $KUBERNETES_SERVICE_HOST; cat /c/colour /s/word; echo; ls /var/run/secrets/kubernetes.io/serviceaccount; cat /etc/resolv.conf',
      {
        volumes: [
          { name: 'c', configMap: { name } },
          { name: 's', secret: { secretName: name } },
        ],
      },
      {
        envFrom: [{ secretRef: { name } }],
        env: [
          { name: 'WHO', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
          { name: 'COLOUR', valueFrom: { configMapKeyRef: { name, key: 'colour' } } },
          { name: 'BOTH', value: '$(COLOUR)-$(NOPE)' },
        ],
        volumeMounts: [
          { name: 'c', mountPath: '/c' },
          { name: 's', mountPath: '/s' },
        ],
      },
    );
    assert.deepEqual(text.split('\n').slice(0, 5), [
      `${pod.name} blue-$(NOPE) hush 10.96.0.1`,
      'bluehush',
      'ca.crt',
      'namespace',
      'token',
    ]);
    assert.match(text, /search default\.svc\.cluster\.local svc\.cluster\.local cluster\.local/);
    assert.match(text, /nameserver 10\.96\.0\.10/);
  });

  it('containers of a pod share localhost and an emptyDir', async () => {
    const volumeMounts = [{ name: 'shared', mountPath: '/shared' }];
    const web = sidecar('web', `echo note >/shared/note; ${WEB}`, {
      volumeMounts,
      startupProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1, failureThreshold: 30 },
    });
    const { text } = await output(
      'wget -qO- 127.0.0.1:8080; cat /shared/note',
      { initContainers: [web], volumes: [{ name: 'shared', emptyDir: {} }] },
      { volumeMounts },
    );
    assert.equal(text, 'hello\nnote\n');
  });

  it('the security context is enforced', async () => {
    const securityContext = {
      runAsUser: 1234,
      runAsGroup: 55,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
    };
    const { text } = await output(
      'id -u; id -g; touch /tmp/x; grep -E "CapBnd|NoNewPrivs" /proc/self/status',
      {},
      { securityContext },
    );
    assert.match(text, /^1234\n55\n.*Read-only file system\nCapBnd:\s+0+\nNoNewPrivs:\s+1\n$/);
  });

  it('kubectl logs, exec and port-forward work', async () => {
    const pod = await Pod.create({
      containers: [
        container('main', `echo one; echo two; ${WEB}`, {
          readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
        }),
      ],
    });
    await pod.until('Ready', ready);
    assert.equal(await kubectl('logs', pod.name, '--tail=1'), 'two\n');
    assert.equal(await kubectl('exec', pod.name, '--', 'hostname'), `${pod.name}\n`);
    await assert.rejects(kubectl('exec', pod.name, '--', 'sh', '-c', 'exit 9'), { code: 9 });
    const forward = spawn('kubectl', ['port-forward', pod.name, '18080:8080']);
    try {
      await eventually(
        'a forwarded answer',
        async () => (await (await fetch('http://127.0.0.1:18080/')).text()) === 'hello\n',
        20,
        0.5,
      );
    } finally {
      forward.kill();
    }
  });

  it('a Deployment is scheduled and its Service gets ready endpoints', async () => {
    const labels = { app: uniqueName('web') };
    const template = {
      metadata: { labels },
      spec: { containers: [container('web', WEB, { readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1 } })] },
    };
    await api('POST', '/apis/apps/v1/namespaces/default/deployments', {
      metadata: { name: labels.app },
      spec: { replicas: 2, selector: { matchLabels: labels }, template },
    });
    await api('POST', `${NAMESPACE}/services`, {
      metadata: { name: labels.app },
      spec: { selector: labels, ports: [{ port: 8080 }] },
    });
    const slices = `/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=${labels.app}`;
    await eventually(
      'two ready endpoints',
      async () => (await api('GET', slices)).items[0].endpoints.filter((e) => e.conditions.ready).length === 2,
      60,
      0.5,
    );
    await kubectl('delete', 'deployment', labels.app, '--cascade=foreground');
  });

  it('a static pod gets a mirror pod, and both go with the file', async () => {
    const file = `${LAB}/manifests/static.json`;
    writeFileSync(
      file,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: 'static' },
        spec: { containers: [container('main')] },
      }),
    );
    await eventually('a Ready mirror pod', async () => ready(await api('GET', `${PODS}/static-lab-node`)), 90, 0.5);
    rmSync(file);
    await new Pod('static-lab-node').gone(60);
  });

  it('probe metrics are served to the API server and to no stranger', async () => {
    const pod = await Pod.create({ containers: [container('main', IDLE, { readinessProbe: exec('true') })] });
    await pod.until('Ready', ready);
    const metrics = await api('GET', '/api/v1/nodes/lab-node/proxy/metrics/probes');
    assert.match(
      metrics,
      new RegExp(
        `^prober_probe_total\\{(?=.*pod="${pod.name}")(?=.*probe_type="Readiness")(?=.*result="successful").*\\} [1-9]`,
        'm',
      ),
    );
    const anonymous = await new Promise((resolve, reject) =>
      https.get({ host: NODE_IP, port: 10250, path: '/pods', rejectUnauthorized: false }, resolve).on('error', reject),
    );
    assert.equal(anonymous.resume().statusCode, 401);
  });
});
