import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { api, history, NAMESPACE, PODS, uniqueName } from './cluster';
import { eventually, LAB, NODE, now, sleep } from './lab';

/** A pod on the lab's node, whose containers share the folder /t with the test. */
export class Pod {
  dir: string;
  createdAt: number;

  constructor(readonly name: string) {
    this.dir = `${LAB}/t/${name}`;
  }

  static async create(spec, metadata = {}, files: string[] = []) {
    const pod = new Pod(uniqueName('spec'));
    mkdirSync(pod.dir, { recursive: true });
    chmodSync(pod.dir, 0o777);
    for (const file of files) pod.touch(file);
    const mount = (c) => ({ ...c, volumeMounts: [...(c.volumeMounts ?? []), { name: 't', mountPath: '/t' }] });
    pod.createdAt = now();
    await api('POST', PODS, {
      metadata: { name: pod.name, ...metadata },
      spec: {
        nodeName: NODE,
        terminationGracePeriodSeconds: 2,
        ...spec,
        containers: spec.containers.map(mount),
        initContainers: spec.initContainers?.map(mount),
        volumes: [...(spec.volumes ?? []), { name: 't', hostPath: { path: pod.dir } }],
      },
    });
    await eventually('the watch shows the pod', () => pod.current, 20, 0.005);
    return pod;
  }

  get history() {
    return history(this.name);
  }

  get current() {
    return this.history.at(-1)?.pod;
  }

  touch = (file: string) => writeFileSync(`${this.dir}/${file}`, '');
  remove = (file: string) => rmSync(`${this.dir}/${file}`);
  has = (file: string) => existsSync(`${this.dir}/${file}`);
  read = (file: string) => readFileSync(`${this.dir}/${file}`, 'utf8');
  lines = (file: string) => (this.has(file) ? this.read(file).trim().split('\n') : []);

  delete(grace?: number) {
    return api('DELETE', `${PODS}/${this.name}${grace === undefined ? '' : `?gracePeriodSeconds=${grace}`}`);
  }

  gone(seconds = 45) {
    return this.waitFor('the pod is gone', () => this.history.find((version) => version.gone), seconds);
  }

  /** Waits for a version, the current one or a later one, that passes `check`. */
  until(what: string, check, seconds = 60) {
    const from = Math.max(this.history.length - 1, 0);
    return this.waitFor(what, () => this.history.slice(from).find(({ pod }) => check(pod)), seconds);
  }

  /** Fails if any version over the next `seconds` does not pass `check`. */
  async stays(what: string, check, seconds: number) {
    const from = this.history.length - 1;
    await sleep(seconds);
    this.always(what, check, from);
  }

  always(what: string, check, from = 0) {
    const breach = this.history.slice(from).find(({ pod }) => !check(pod));
    if (breach) throw new Error(`did not hold throughout: ${what}\n${JSON.stringify(breach.pod.status)}`);
  }

  async events() {
    return (await api('GET', `${NAMESPACE}/events?fieldSelector=involvedObject.name=${this.name}`)).items;
  }

  event(reason: string, pattern = /./) {
    const find = async () => (await this.events()).find((e) => e.reason === reason && pattern.test(e.message));
    return eventually(`event ${reason} ${pattern}`, find, 40, 0.5);
  }

  private waitFor(what: string, find, seconds: number) {
    return eventually(what, find, seconds, 0.01).catch((error) => {
      throw new Error(`${this.name}: ${error.message}\n${JSON.stringify(this.current?.status)}`);
    });
  }
}
