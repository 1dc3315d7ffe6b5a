import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  api,
  container,
  eventually,
  IDLE,
  NAMESPACE,
  NODE_IP,
  phase,
  Pod,
  PODS,
  ready,
  status,
  uniqueName,
  useAgent,
  WEB,
} from '../kit';

useAgent();

const waiting = (reason) => (pod) => status(pod, 'main').state?.waiting?.reason === reason;
const mount = (name, rest = {}) => ({ name, mountPath: `/${name}`, ...rest });

/** Runs a script to its end, and gives the lines that it printed. */
async function output(script, spec = {}, fields = {}) {
  const main = container('main', `(${script}) >/t/out 2>&1; true`, fields);
  const pod = await Pod.create({ restartPolicy: 'Never', ...spec, containers: [main] });
  await pod.until('Succeeded', phase('Succeeded'));
  return pod.lines('out');
}

describe.concurrent('the pod setup', () => {
  it('keeps volumes current, but not a subPath, and leaves nothing behind', async () => {
    const name = uniqueName('data');
    await api('POST', `${NAMESPACE}/configmaps`, { metadata: { name }, data: { word: 'one' } });
    await api('POST', `${NAMESPACE}/secrets`, { metadata: { name }, stringData: { word: 'one' } });
    const volumes = [
      { name: 'c', configMap: { name } },
      { name: 's', secret: { secretName: name } },
      { name: 'd', downwardAPI: { items: [{ path: 'word', fieldRef: { fieldPath: "metadata.labels['word']" } }] } },
    ];
    const volumeMounts = [
      mount('c'),
      mount('s'),
      mount('d'),
      mount('s', { mountPath: '/c/in/pinned', subPath: 'word' }),
    ];
    const script =
      'stat -fc %T /s >/t/type; while sleep 0.2; do cat /c/word /s/word /d/word /c/in/pinned >/t/words; done &';
    const pod = await Pod.create(
      { volumes, containers: [container('main', `${script} ${IDLE}`, { volumeMounts })] },
      { labels: { word: 'one' } },
    );
    await eventually('the first words', () => pod.read('words') === 'oneoneoneone');
    expect(pod.lines('type')).toEqual(['tmpfs']);

    await api('PATCH', `${NAMESPACE}/configmaps/${name}`, { data: { word: 'two' } });
    await api('PATCH', `${NAMESPACE}/secrets/${name}`, { stringData: { word: 'two' } });
    await api('PATCH', `${PODS}/${pod.name}`, { metadata: { labels: { word: 'two' } } });
    await eventually('the new words', () => pod.read('words') === 'twotwotwoone');

    const { uid } = pod.current.metadata;
    await pod.delete();
    await pod.gone();
    expect(readFileSync('/proc/self/mountinfo', 'utf8')).not.toContain(`/pods/${uid}`);
    const logs = () =>
      existsSync('/var/log/pods') ? readdirSync('/var/log/pods').filter((folder) => folder.endsWith(uid)) : [];
    await eventually('its folders are gone', () => !existsSync(`/var/lib/kubelet/pods/${uid}`) && logs().length === 0);
  });

  it('starts a pod once its missing Secret is there', async () => {
    const name = uniqueName('late');
    const pod = await Pod.create({
      volumes: [{ name: 's', secret: { secretName: name } }],
      containers: [container('main', IDLE, { volumeMounts: [mount('s')] })],
    });
    await pod.event('FailedMount', new RegExp(`secret "${name}" not found`));
    await api('POST', `${NAMESPACE}/secrets`, { metadata: { name } });
    await pod.until('Ready', ready);
  });

  it('gives volumes to the fsGroup, and bounds one in memory', async () => {
    const lines = await output(
      `id -G; touch /m/new /e/new; stat -c %g /m/new /e/new; stat -Lc '%u %g %a' /var/run/secrets/*/*/token
       dd if=/dev/zero of=/m/big bs=1M count=2 2>/dev/null; stat -c %s /m/big`,
      {
        securityContext: { runAsUser: 1000, runAsGroup: 2000, fsGroup: 3000 },
        volumes: [
          { name: 'm', emptyDir: { medium: 'Memory', sizeLimit: '1Mi' } },
          { name: 'e', emptyDir: {} },
        ],
      },
      { volumeMounts: [mount('m'), mount('e', { subPath: 'made/here' })] },
    );
    expect(lines).toEqual(['2000 3000', '3000', '3000', '1000 3000 640', String(2 ** 20)]);
  });

  it('refuses a subPath that an init container has made a link to the host', async () => {
    const pod = await Pod.create({
      volumes: [{ name: 'e', emptyDir: {} }],
      initContainers: [
        container('init', 'ln -s "$LINK" /e/out', {
          volumeMounts: [mount('e')],
          env: [{ name: 'LINK', value: process.env.LAB_DIR }],
        }),
      ],
      containers: [container('main', IDLE, { volumeMounts: [mount('e', { subPath: 'out' })] })],
    });
    const { pod: refused } = await pod.until('refused', waiting('CreateContainerConfigError'));
    expect(status(refused, 'main').state.waiting.message).toContain('may lead out of the volume');
  });

  it('sets the host name, resolvers and sysctls, and masks the kernel', async () => {
    const lines = await output(
      'hostname; grep -c "ndots:2" /etc/resolv.conf; cat /proc/sys/net/ipv4/tcp_fin_timeout; grep -c " /proc/keys " /proc/mounts',
      {
        hostname: 'h',
        subdomain: 's',
        setHostnameAsFQDN: true,
        dnsConfig: { options: [{ name: 'ndots', value: '2' }] },
        securityContext: { sysctls: [{ name: 'net.ipv4.tcp_fin_timeout', value: '17' }] },
      },
    );
    expect(lines).toEqual(['h.s.default.svc.cluster.local', '1', '17', '1']);
  });

  it('applies the limits of a Guaranteed pod', async () => {
    const resources = { limits: { cpu: '200m', memory: '32Mi' } };
    const script =
      'cd /sys/fs/cgroup; cat memory.max cpu.max 2>/dev/null || cat memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us';
    expect(await output(script, {}, { resources })).toEqual([String(2 ** 25), expect.stringMatching(/^20000\b/)]);
  });

  it('publishes a host port', async () => {
    await Pod.create({ containers: [container('main', WEB, { ports: [{ containerPort: 8080, hostPort: 18_090 }] })] });
    const answer = async () => (await fetch(`http://${NODE_IP}:18090/`, { signal: AbortSignal.timeout(1000) })).text();
    expect(await eventually('an answer', answer, 45, 0.5)).toBe('hello\n');
  });

  it('keeps a container that would be root from starting under runAsNonRoot', async () => {
    const pod = await Pod.create({ securityContext: { runAsNonRoot: true }, containers: [container('main')] });
    const { pod: refused } = await pod.until('refused', waiting('CreateContainerConfigError'));
    expect(status(refused, 'main').state.waiting.message).toContain('image will run as root');
  });

  it('names the field of a volume that it cannot look after', async () => {
    const pod = await Pod.create({
      volumes: [{ name: 'p', iscsi: { targetPortal: '127.0.0.1', iqn: 'iqn.2030-01.test.lab:disk', lun: 0 } }],
      containers: [container('main')],
    });
    const { pod: refused } = await pod.until('refused', waiting('UnsupportedField'));
    expect(status(refused, 'main').state.waiting.message).toContain('spec.volumes[0].iscsi');
  });

  it('rejects a pod with an unsafe sysctl', async () => {
    const pod = await Pod.create({
      securityContext: { sysctls: [{ name: 'kernel.msgmax', value: '1' }] },
      containers: [container('main')],
    });
    expect((await pod.until('Failed', phase('Failed'))).pod.status.reason).toBe('SysctlForbidden');
  });
});
