import { headerName, portName } from './formats';
import { choice, INT64_MAX, integer, numberOr, text, textAs, type Shape } from './shapes';
import { exactlyOne, list, object, required, texts } from './structures';

export const portNumber = integer(1, 65535);
const port = required(numberOr(portNumber, textAs(portName)));

const actions = {
  exec: object({ command: required(texts) }),
  httpGet: object({
    path: text,
    port,
    host: text,
    scheme: choice('HTTP', 'HTTPS'),
    httpHeaders: list(object({ name: required(textAs(headerName)), value: text })),
  }),
  tcpSocket: object({ port, host: text }),
};

const grpcPort: Shape<number> = (value, field) => {
  if (typeof value !== 'string' || /^\d+$/.test(value)) return portNumber(value, field);
  return field.error('wrong-type', 'a gRPC probe cannot name its port', 'Give its number.');
};

const count = integer(0);
const seconds: Shape<number> = (value, field) => {
  if (typeof value !== 'number' || Number.isInteger(value)) return count(value, field);
  const fix = 'Round it. For a period or timeout in milliseconds, use the podwright/probe-options annotation.';
  return field.error('wrong-type', `${value} is not a whole number of seconds`, fix);
};

const fields = {
  ...actions,
  grpc: object({ port: required(grpcPort), service: text }),
  initialDelaySeconds: seconds,
  periodSeconds: seconds,
  timeoutSeconds: seconds,
  successThreshold: count,
  failureThreshold: count,
  terminationGracePeriodSeconds: integer(1, INT64_MAX),
};
const oneHandler = exactlyOne('handler', ['exec', 'httpGet', 'tcpSocket', 'grpc']);

export const readinessProbe = object(fields, oneHandler, ({ terminationGracePeriodSeconds }, field) => {
  if (terminationGracePeriodSeconds === undefined) return;
  field.at('terminationGracePeriodSeconds').forbid('must not be set for a readiness probe, which stops nothing');
});

/** A liveness or startup probe. */
export const livenessOrStartupProbe = object(fields, oneHandler, ({ successThreshold = 1 }, field) => {
  if (successThreshold > 1)
    field.at('successThreshold').invalid('must be 1 for a liveness or startup probe', 'Remove it.');
});

const hook = object(
  { ...actions, sleep: object({ seconds: integer(0, INT64_MAX) }) },
  exactlyOne('handler', ['exec', 'httpGet', 'tcpSocket', 'sleep']),
);

export const lifecycle = object({
  postStart: hook,
  preStop: hook,
  stopSignal: textAs((name) =>
    /^SIG[A-Z\d]+([-+]\d+)?$/.test(name) ? undefined : { message: 'is not a signal', fix: 'Write it as SIGTERM.' },
  ),
});
