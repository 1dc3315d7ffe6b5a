import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { container, status } from '../kit/specs';
import { pod, session } from './run.test-kit';

const job = pod('job', { restartPolicy: 'Never', containers: [container('app', 'true')] });

it('takes a CRI endpoint as the choice of runtime', async (test) => {
  const command = session(test).run([job], ['--container-runtime-endpoint', process.env.LAB_CRI]);
  expect(await command.exited).toBe(0);
  expect(status(command.latest(), 'app').containerID).toMatch(/^containerd:/);
});

it('refuses a runtime that a kubelet is using', async (test) => {
  const { run, folder } = session(test);
  const config = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: process.env.LAB_CRI,
    enableServer: false,
    healthzPort: 0,
    authentication: { webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'memory.available': '1Mi' },
    makeIPTablesUtilChains: false,
    maxOpenFiles: 0,
    oomScoreAdj: 0,
  };
  writeFileSync(`${folder}/kubelet.json`, JSON.stringify(config));
  const kubelet = spawn('kubelet', [`--config=${folder}/kubelet.json`, `--root-dir=${folder}/kubelet`], {
    stdio: 'ignore',
  });
  const ended = once(kubelet, 'exit');
  test.onTestFinished(async () => {
    kubelet.kill('SIGKILL');
    await ended;
  });
  await once(kubelet, 'spawn');

  const command = run([job]);
  expect(await command.exited).toBe(1);
  expect(command.output).toEqual({ out: '', err: expect.stringContaining(`process ${kubelet.pid}`) });
});
