import { containerHash, containersOf } from '@podwright/pod-model';
import { container } from '@podwright/testing';

export const NOW = Date.UTC(2030, 0, 1);

export const sandbox = (fields = {}) => ({
  id: 'box',
  attempt: 0,
  state: 'ready',
  createdAt: NOW,
  ips: ['127.1.0.1'],
  hostNetwork: false,
  annotations: {},
  ...fields,
});

/** A running instance, as the runtime shows it. Its ID is its name and attempt, as in `app-0`. */
export const instance = (name, fields = {}) => ({
  id: `${name}-${fields.attempt ?? 0}`,
  sandboxId: 'box',
  name,
  attempt: 0,
  hash: containerHash(container(name)),
  image: 'app:1',
  state: 'running',
  createdAt: NOW,
  startedAt: NOW,
  ...fields,
});

/** The fields of an instance that has exited. */
export const exited = (code, fields = {}) => ({
  state: 'exited',
  exit: { code, finishedAt: NOW },
  exitedAtAge: 0,
  ...fields,
});

/** A record in which each container of `runs` has an instance, running unless its fields say otherwise. */
export const recordOf = (pod, runs = {}, fields = {}) => ({
  startedAt: NOW,
  sandbox: sandbox(),
  containers: containersOf(pod).map(({ container: { name } }) => ({
    name,
    resources: {},
    current: runs[name] && { seenAtAge: 0, streak: 0, ...instance(name, runs[name]) },
  })),
  ...fields,
});

/** A prepared pod whose record agrees with the runtime. */
export function inputOf(pod, runs, { record: recordFields, ...fields } = {}) {
  const record = recordOf(pod, runs, recordFields);
  const instances = record.containers.flatMap(({ current }) => current ?? []);
  return {
    desired: pod,
    pod,
    record,
    observed: { sandboxes: record.sandbox ? [record.sandbox] : [], instances },
    revision: 0,
    done: { prepared: 0 },
    backoff: { initialMs: 10_000, maxMs: 300_000 },
    stopRequests: new Map(),
    age: 0,
    underWay: [],
    ...fields,
  };
}
