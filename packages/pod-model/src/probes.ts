import type { ContainerPort, EnvVar, Probe, ProbeAction, ProbeKind, ProbeSettings } from '@podwright/contracts';
import { probeWithDefaults } from './defaults';
import { expandVariables } from './expand';

export const PROBE_KINDS: readonly ProbeKind[] = ['startup', 'liveness', 'readiness'];

/** What the prober needs of a Probe. An exec command is expanded as the kubelet does it: from literal `env` alone. */
export function probeSettings(probe: Probe, env: EnvVar[] = []): ProbeSettings {
  const { exec, httpGet, tcpSocket, grpc, ...timing } = probeWithDefaults(probe);
  const lookUp = (name: string): string | undefined => {
    const variable = env.findLast((candidate) => candidate.name === name);
    return variable && (variable.value ?? '');
  };
  const command = exec?.command?.map((word) => expandVariables(word, lookUp));
  return {
    action: exec ? { exec: { command } } : httpGet ? { httpGet } : tcpSocket ? { tcpSocket } : { grpc },
    initialDelayMs: (timing.initialDelaySeconds ?? 0) * 1000,
    periodMs: timing.periodSeconds * 1000,
    timeoutMs: timing.timeoutSeconds * 1000,
    successThreshold: timing.successThreshold,
    failureThreshold: timing.failureThreshold,
    countErrors: false,
  };
}

/** A port's number: by its name among `ports`, or else as written. Nothing if it is neither, or is out of range. */
export function resolvePort(port: number | string, ports: readonly ContainerPort[] = []): number | undefined {
  const named = ports.find(({ name }) => name === port)?.containerPort;
  const number = named ?? (/^\d+$/.test(String(port)) ? Number(port) : 0);
  return number >= 1 && number <= 65535 ? number : undefined;
}

/** For a sentence about a probe: `GET /healthz`, `TCP 5432`, `gRPC 50051`, `exec cat /tmp/ok`. */
export function describeAction({ exec, httpGet, tcpSocket, grpc, handler }: ProbeAction): string {
  if (httpGet) return `${httpGet.method?.toUpperCase() ?? 'GET'} ${httpGet.path ?? '/'}`;
  if (tcpSocket) return `${tcpSocket.speaks ?? 'TCP'} ${tcpSocket.port}`;
  if (grpc) return `gRPC ${grpc.port}${grpc.service ? ` ${grpc.service}` : ''}`;
  if (!exec) return handler?.name ?? 'with no handler';
  const command = exec.command?.join(' ') ?? '';
  return `exec ${command.length > 60 ? `${command.slice(0, 59)}…` : command}`;
}
