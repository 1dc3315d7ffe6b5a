import { pod } from '@podwright/testing';

export const NOW = Date.UTC(2030, 0, 1);

const instance = (fields) => ({ id: 'a1', attempt: 0, image: 'app:1', createdAt: NOW, startedAt: NOW, ...fields });
export const running = (fields) => ({ current: instance({ state: 'running' }), started: true, ready: true, ...fields });
export const exited = (code, fields) => ({
  current: instance({ state: 'exited', exit: { code, finishedAt: NOW + 1000 } }),
  ...fields,
});

/** The facts of an initialized pod with a sandbox. `containers` is by name. */
export const factsOf = (containers = {}, { pod: subject = pod(), ...fields } = {}) => ({
  pod: subject,
  source: 'api',
  stage: 'active',
  startedAt: NOW,
  runtimeName: 'cri',
  sandbox: { id: 'box', state: 'ready', ips: ['10.0.0.2'], hostNetwork: false },
  initialized: subject.spec.initContainers?.length ?? 0,
  containers: Object.entries(containers).map(([name, facts]) => ({ name, ...facts })),
  ...fields,
});
