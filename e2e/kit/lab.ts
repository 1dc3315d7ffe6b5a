import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

if (!process.env.LAB_DIR) throw new Error('Run this inside the lab: tools/lab -- COMMAND');

export const LAB = process.env.LAB_DIR;
export const NODE = 'lab-node';
export const NODE_IP = process.env.LAB_NODE_IP;
export const CLI = resolve(process.env.E2E_CLI ?? 'dist/cli.js');
export const backend = process.env.DOCKER_HOST ? 'docker' : 'cri';
export const isKubelet = process.env.E2E_AGENT === 'kubelet';
/** Point `podwright run` or `podwright agent` at this lab's backend. */
export const RUNTIME_FLAGS =
  backend === 'docker'
    ? ['--runtime', 'docker', '--pod-infra-container-image', 'lab.test/pause:1']
    : ['--runtime', 'cri', '--container-runtime-endpoint', process.env.LAB_CRI];

export const pki = (name: string) => readFileSync(`${LAB}/pki/${name}`);
/** Times in these tests are in seconds. */
export const now = () => performance.now() / 1000;
export const sleep = (seconds: number) => new Promise((done) => setTimeout(done, seconds * 1000));

/** Polls until `check` gives something truthy, and returns that. */
export async function eventually<T>(what: string, check: () => T, seconds = 45, every = 0.1) {
  let last = '';
  for (const end = now() + seconds; now() < end; await sleep(every)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      last = ` (${error.message})`;
    }
  }
  throw new Error(`not within ${seconds} s: ${what}${last}`);
}

/** One of the lab's own daemons. */
export function daemon(name: 'apiserver' | 'containerd' | 'dockerd') {
  const pid = () => Number(readFileSync(`${LAB}/${name}.pid`, 'utf8'));
  const isAlive = (id: number) => {
    try {
      return process.kill(id, 0);
    } catch {
      return false;
    }
  };
  return {
    signal: (signal: NodeJS.Signals) => process.kill(pid(), signal),
    /** It stays down until `start`. */
    async stop(signal: NodeJS.Signals = 'SIGKILL') {
      writeFileSync(`${LAB}/${name}.hold`, '');
      const id = pid();
      process.kill(id, signal);
      await eventually(`${name} has ended`, () => !isAlive(id), 60);
    },
    start: () => rmSync(`${LAB}/${name}.hold`, { force: true }),
  };
}
