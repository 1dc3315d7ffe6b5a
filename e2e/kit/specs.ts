// Parts of a pod's spec, and readers of its status.
export const IMAGE = 'lab.test/busybox:1';
export const IDLE = 'trap "exit 0" TERM; sleep 9999 & wait';
export const STUBBORN = 'trap "" TERM; while :; do sleep 1; done';
/** Serves "hello" on port 8080. */
export const WEB = 'mkdir /www; echo hello >/www/index.html; trap "exit 0" TERM; httpd -f -p 8080 -h /www & wait';

export const container = (name: string, script = IDLE, rest = {}) => ({
  name,
  image: IMAGE,
  command: ['sh', '-c', script],
  ...rest,
});
export const sidecar = (name: string, script?: string, rest = {}) =>
  container(name, script, { restartPolicy: 'Always', ...rest });
/** On a starved machine a runtime can take many seconds to start a command. A test of timeouts sets its own. */
export const exec = (script: string, rest = {}) => ({
  exec: { command: ['sh', '-c', script] },
  periodSeconds: 1,
  timeoutSeconds: 20,
  ...rest,
});

export const condition = (pod, type: string) => pod.status.conditions?.find((c) => c.type === type);
export const ready = (pod) => condition(pod, 'Ready')?.status === 'True';
export const notReady = (pod) => !ready(pod);
export const phase = (wanted: string) => (pod) => pod.status.phase === wanted;
export const status = (pod, name: string) =>
  [...(pod.status.initContainerStatuses ?? []), ...(pod.status.containerStatuses ?? [])].find((c) => c.name === name) ??
  {};
export const restarts = (pod, name: string) => status(pod, name).restartCount ?? 0;
export const running = (pod, name: string) => Boolean(status(pod, name).state?.running);
