import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { api, backend, container, NODE, ready, removePods, status, type Pod } from '../kit';

export const ROOT = '/var/lib/kubelet';
export const checkpointOf = (pod: Pod, root = ROOT) => `${root}/podwright/checkpoints/${uidOf(pod)}.json`;
export const uidOf = (pod: Pod) => pod.current.metadata.uid;
export const QUICK_RESTARTS = { annotations: { 'podwright/restart-backoff': '{"initialSeconds":1,"maxSeconds":1}' } };

/** Notes `word` in /t/NAME each time that it starts, and exits with 5 on finding /t/NAME.die. */
export const witness = (name: string, rest = {}, word = 'start') =>
  container(
    name,
    `trap "exit 0" TERM; echo ${word} >>/t/${name}; until [ -e /t/${name}.die ]; do sleep 0.5 & wait; done; rm /t/${name}.die; exit 5`,
    rest,
  );

export const allReady = (pods: Pod[]) => Promise.all(pods.map((pod) => pod.until('Ready', ready)));
export const isNodeReady = async () => ready(await api('GET', `/api/v1/nodes/${NODE}`));

/**
 * Returns a check that the pod's containers, all witnesses, have not changed since this call. It passes over the pod's
 * Ready condition, which the control plane takes away by itself while it doubts the node.
 */
export function watchOver(pod: Pod) {
  const from = pod.history.length - 1;
  const { initContainers = [], containers } = pod.current.spec;
  const names = [...initContainers, ...containers].map(({ name }) => name);
  const statusesOf = (version) => names.map((name) => status(version, name));
  const before = statusesOf(pod.current);
  return () => {
    for (const version of pod.history.slice(from)) expect(statusesOf(version.pod)).toEqual(before);
    expect(names.map((name) => pod.lines(name).length)).toEqual(names.map(() => 1));
  };
}

const run = async (command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { timeout: 30_000 })).stdout.split('\n').filter(Boolean);
const ctr = (...args: string[]) =>
  run('ctr', '-a', process.env.LAB_CRI.replace('unix://', ''), '-n', 'k8s.io', ...args);

/** The IDs of the containers and sandboxes, dead or alive, that the runtime's own client lists. */
export function held(pod?: Pod) {
  const label = 'io.kubernetes.pod.name';
  return backend === 'docker'
    ? run('docker', 'ps', '-aq', '--no-trunc', ...(pod ? ['--filter', `label=${label}=${pod.name}`] : []))
    : ctr('containers', 'ls', '-q', ...(pod ? [`labels."${label}"==${pod.name}`] : []));
}

export const kill = (id: string) =>
  backend === 'docker' ? run('docker', 'kill', id) : ctr('tasks', 'kill', '-s', 'KILL', id);

/** Everything on the node that a pod can leave behind. The node's own state outlives pods, and may be first written at any time. */
async function traces(root: string) {
  const mounts = readFileSync('/proc/self/mounts', 'utf8')
    .split('\n')
    .map((line) => line.split(' ')[1] ?? '')
    .filter((point) => point.startsWith(`${root}/pods/`) || /\/netns\/(?!default)/.test(point));
  const files = [`${root}/pods`, `${root}/podwright/checkpoints`, '/var/log/pods', '/var/lib/cni/networks/lab']
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => `${folder}/${name}`))
    .filter((path) => !/\/(lock|last_reserved_ip\.0|node-state)$/.test(path));
  return [...(await held()), ...mounts, ...files];
}

/** Returns a check that deletes all pods, and finds nothing on the node that was not there at this call. */
export async function noteTraces(root = ROOT) {
  const before = await traces(root);
  const added = async () => (await traces(root)).filter((trace) => !before.includes(trace));
  return async () => {
    await removePods();
    await expect.poll(added, { timeout: 30_000, interval: 250 }).toEqual([]);
  };
}
