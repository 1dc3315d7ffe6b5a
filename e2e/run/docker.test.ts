import { chmodSync, chownSync, cpSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CLI } from '../kit/lab';
import { container, status } from '../kit/specs';
import { pod, session } from './run.test-kit';

const NOBODY = 65534;

describe.concurrent('podwright run on Docker', () => {
  it('is what a run picks when no runtime is named', async (test) => {
    const job = pod('job', { restartPolicy: 'Never', containers: [container('app', 'true')] });
    const command = session(test).run([job], ['--pod-infra-container-image', 'lab.test/pause:1']);
    expect(await command.exited).toBe(0);
    expect(status(command.latest(), 'app').containerID).toMatch(/^docker:/);
  });

  it('serves a user who is not root, with a Secret, and removes what root wrote', async (test) => {
    // This user can open neither the lab's folder nor, perhaps, the checkout.
    const folder = mkdtempSync('/run/podwright-user-');
    test.onTestFinished(() => rmSync(folder, { recursive: true }));
    cpSync(dirname(CLI), `${folder}/dist`, { recursive: true });
    writeFileSync(`${folder}/package.json`, '{"type":"module"}');
    chmodSync(`${folder}/dist`, 0o755);
    chownSync(folder, NOBODY, NOBODY);
    const { gid } = statSync(process.env.DOCKER_HOST.replace('unix://', ''));
    const { run } = session(test, { folder, cwd: folder, cli: `${folder}/dist/${basename(CLI)}`, uid: NOBODY, gid });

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
    expect(readdirSync(`${folder}/podwright-${NOBODY}`)).toEqual([]);
  });
});
