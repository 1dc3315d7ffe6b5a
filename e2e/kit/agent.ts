import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import { api } from './cluster';
import { CLI, eventually, isKubelet, LAB, NODE, NODE_IP, RUNTIME_FLAGS } from './lab';

export const KUBELET = ['kubelet'];
export const PODWRIGHT = [process.execPath, CLI, 'agent', ...RUNTIME_FLAGS];

export interface AgentOptions {
  /** Anything that takes the kubelet's flags. */
  command?: string[];
  flags?: string[];
  /** Laid over the lab's KubeletConfiguration. */
  config?: object;
  env?: Record<string, string>;
}

const LOG = `${LAB}/agent.log`;

/** The node agent under test. */
export class Agent {
  process: ChildProcess;
  exited: Promise<unknown[]>;
  private logStart = 0;
  private startedAt = 0;

  constructor(private readonly options: AgentOptions = {}) {}

  /** `overrides` hold for this start alone. */
  start(overrides: AgentOptions = {}) {
    const { command = isKubelet ? KUBELET : PODWRIGHT, flags = [], config, env } = { ...this.options, ...overrides };
    const file = `${LAB}/agent-config.json`;
    writeFileSync(file, JSON.stringify({ ...parse(readFileSync(process.env.LAB_NODE_CONFIG, 'utf8')), ...config }));
    const identity = [
      '--kubeconfig',
      process.env.LAB_NODE_KUBECONFIG,
      '--hostname-override',
      NODE,
      '--node-ip',
      NODE_IP,
    ];
    const log = openSync(LOG, 'a');
    this.logStart = statSync(LOG).size;
    this.startedAt = Date.now();
    this.process = spawn(command[0], [...command.slice(1), '--config', file, ...identity, ...flags], {
      stdio: ['ignore', log, log],
      env: { ...process.env, ...env },
    });
    closeSync(log);
    this.exited = once(this.process, 'exit');
  }

  get running() {
    return this.process?.exitCode === null && this.process.signalCode === null;
  }

  /** What it has printed since it last started. */
  log() {
    return readFileSync(LOG).subarray(this.logStart).toString();
  }

  async stop(signal: NodeJS.Signals = 'SIGKILL') {
    this.process.kill(signal);
    await this.exited;
  }

  async restart(signal?: NodeJS.Signals, overrides?: AgentOptions) {
    await this.stop(signal);
    this.start(overrides);
  }

  /** Waits until the Node is Ready and its Lease has been renewed by this start, not by an earlier agent. */
  async nodeReady() {
    const check = async () => {
      if (!this.running) return true;
      const { status } = await api('GET', `/api/v1/nodes/${NODE}`);
      const lease = await api('GET', `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${NODE}`);
      const ready = status.conditions?.some((c) => c.type === 'Ready' && c.status === 'True');
      return ready && Date.parse(lease.spec.renewTime) >= this.startedAt;
    };
    await eventually('the node is Ready', check, 40).catch((error) => {
      throw new Error(`${error.message}\n${this.log().slice(-2000)}`);
    });
    if (!this.running) throw new Error(`the agent has ended\n${this.log().slice(-2000)}`);
  }
}
