import { envFrom, envVar } from './env';
import type { Field } from './field';
import { dnsLabel, noBacksteps, portName, relativePath } from './formats';
import { livenessOrStartupProbe, lifecycle, portNumber, readinessProbe } from './probes';
import { resizePolicy, resources } from './resources';
import { containerSecurity } from './security';
import { choice, nonEmpty, flag, integer, text, textAs } from './shapes';
import { atMost, list, object, required, texts, uniqueBy, type ObjectOf } from './structures';

export const restartPolicy = choice('Always', 'OnFailure', 'Never');

const port = object({
  containerPort: required(portNumber),
  name: textAs(portName),
  protocol: choice('TCP', 'UDP', 'SCTP'),
  hostPort: integer(0, 65535),
  hostIP: text,
});

const volumeMount = object(
  {
    name: required(text),
    mountPath: required(text),
    readOnly: flag,
    recursiveReadOnly: nonEmpty(choice('Disabled', 'IfPossible', 'Enabled')),
    subPath: textAs(relativePath),
    subPathExpr: textAs(relativePath),
    mountPropagation: choice('None', 'HostToContainer', 'Bidirectional'),
  },
  ({ subPath, subPathExpr, readOnly, recursiveReadOnly = 'Disabled', mountPropagation = 'None' }, field) => {
    if (subPath && subPathExpr)
      field.at('subPathExpr').forbid('may not be set when subPath is', 'Keep one of the two.');
    if (recursiveReadOnly === 'Disabled' || (readOnly && mountPropagation === 'None')) return;
    field.at('recursiveReadOnly').forbid('needs readOnly: true, and no mountPropagation', 'Set those, or remove it.');
  },
);

const restartRule = object({
  action: required(choice('Restart')),
  exitCodes: required(object({ operator: required(choice('In', 'NotIn')), values: list(integer(), atMost(255)) })),
});

const fields = {
  name: required(textAs(dnsLabel)),
  image: required(text),
  imagePullPolicy: choice('Always', 'IfNotPresent', 'Never'),
  command: texts,
  args: texts,
  workingDir: text,
  env: list(envVar),
  envFrom: list(envFrom),
  ports: list(port, uniqueBy('name')),
  resources,
  resizePolicy: list(resizePolicy, uniqueBy('resourceName')),
  restartPolicy,
  restartPolicyRules: list(restartRule, atMost(20)),
  volumeMounts: list(volumeMount, uniqueBy('mountPath')),
  volumeDevices: list(
    object({ name: required(text), devicePath: required(textAs(noBacksteps)) }),
    uniqueBy('name'),
    uniqueBy('devicePath'),
  ),
  livenessProbe: livenessOrStartupProbe,
  readinessProbe,
  startupProbe: livenessOrStartupProbe,
  lifecycle,
  terminationMessagePath: text,
  terminationMessagePolicy: choice('File', 'FallbackToLogsOnError'),
  securityContext: containerSecurity,
  stdin: flag,
  stdinOnce: flag,
  tty: flag,
};
export type ContainerFields = ObjectOf<typeof fields>;

function checkContainer(container: ContainerFields, field: Field): void {
  if (container.restartPolicyRules?.length && !container.restartPolicy) {
    field.at('restartPolicy').missing('A container with restartPolicyRules needs a policy of its own.');
  }
  container.volumeMounts?.forEach(({ mountPropagation }, index) => {
    if (mountPropagation !== 'Bidirectional' || container.securityContext?.privileged) return;
    const at = field.at('volumeMounts', index, 'mountPropagation');
    at.forbid('Bidirectional is only for privileged containers', 'Use HostToContainer, or set privileged: true.');
  });
}

function checkInit(container: ContainerFields, field: Field): void {
  if (container.restartPolicy === 'Always') {
    if (container.restartPolicyRules?.length) field.at('restartPolicyRules').forbid('a sidecar always restarts');
    return;
  }
  for (const name of ['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle'] as const) {
    if (!container[name]) continue;
    const fix = 'Add restartPolicy: Always to make it a sidecar, or remove this.';
    field.at(name).forbid('may not be set for an init container that is not a sidecar', fix);
  }
}

export const container = object(fields, checkContainer);
export const initContainer = object(fields, checkContainer, checkInit);
