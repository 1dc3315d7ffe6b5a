import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { container, status } from '../kit/specs';
import { pod, session, unprivilegedSession } from './run.test-kit';

describe.concurrent('podwright run on Docker', () => {
  it('is what a run picks when no runtime is named', async (test) => {
    const job = pod('job', { restartPolicy: 'Never', containers: [container('app', 'true')] });
    const command = session(test).run([job], ['--pod-infra-container-image', 'lab.test/pause:1']);
    expect(await command.exited).toBe(0);
    expect(status(command.latest(), 'app').containerID).toMatch(/^docker:/);
  });

  it('serves a user who is not root, with a Secret, and removes what root wrote', async (test) => {
    const { run, stateFolder } = unprivilegedSession(test);
    const volumeMounts = [
      { name: 'api', mountPath: '/api' },
      { name: 'data', mountPath: '/data' },
    ];
    const command = run([
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'api' }, stringData: { token: 'opensesame' } },
      pod('job', {
        restartPolicy: 'Never',
        volumes: [
          { name: 'api', secret: { secretName: 'api' } },
          { name: 'data', emptyDir: {} },
        ],
        initContainers: [
          container('root', 'mkdir -m 700 /data/own && touch /data/own/file && id -u', { volumeMounts }),
        ],
        containers: [container('app', 'cat /api/token', { volumeMounts, securityContext: { runAsUser: 1234 } })],
      }),
    ]);
    expect([await command.exited, command.logs()], command.output.err).toEqual([0, ['root: 0', 'app: opensesame']]);
    expect(readdirSync(stateFolder)).toEqual([]);
  });
});
