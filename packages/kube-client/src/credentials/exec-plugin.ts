import { execFile } from 'node:child_process';
import { hasCode, PodwrightError } from '@podwright/contracts';
import type { ClusterEntry, ExecEntry } from './kubeconfig';

/** What a credential plugin or an auth provider hands out. */
export interface Grant {
  token?: string;
  cert?: string;
  key?: string;
  /** In milliseconds since the epoch. */
  expiresAt: number;
}

interface ExecCredential {
  status?: { token?: string; clientCertificateData?: string; clientKeyData?: string; expirationTimestamp?: string };
}

interface ExecRequest {
  exec: ExecEntry;
  cluster: ClusterEntry;
  ca?: string;
  signal: AbortSignal;
}

/** client-node's own runner passes no `KUBERNETES_EXEC_INFO`, and cannot stop a plugin that hangs. */
export async function runExecPlugin(request: ExecRequest): Promise<Grant> {
  const { exec, signal } = request;
  const failed = (problem: string): PodwrightError =>
    new PodwrightError('operation-failed', `The kubeconfig's credential plugin ${exec.command} ${problem}`);
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify(execInfo(request)),
  };
  const output = await new Promise<string>((resolve, reject) => {
    execFile(exec.command, exec.args ?? [], { env, signal, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (hasCode(error, 'ENOENT')) reject(failed(`was not found. ${exec.installHint ?? 'Install it.'}`));
      else reject(failed(`failed (${error.code ?? error.signal}): ${stderr.trim().slice(-500)}`));
    }).stdin?.end();
  });
  const grant = parseExecCredential(output);
  if (!grant) throw failed('printed no ExecCredential with a token or a certificate');
  return grant;
}

export function parseExecCredential(output: string): Grant | undefined {
  let credential: ExecCredential | null;
  try {
    credential = JSON.parse(output) as ExecCredential | null;
  } catch {
    // The parser's message would quote the output, which may hold a token.
    return undefined;
  }
  const text = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
  const status = credential?.status;
  const grant = {
    token: text(status?.token),
    cert: text(status?.clientCertificateData),
    key: text(status?.clientKeyData),
    expiresAt: Date.parse(text(status?.expirationTimestamp) ?? '') || Infinity,
  };
  return grant.token || (grant.cert && grant.key) ? grant : undefined;
}

function execInfo({ exec, cluster, ca }: ExecRequest): object {
  const about = (): object => ({
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  });
  return {
    apiVersion: exec.apiVersion,
    kind: 'ExecCredential',
    spec: { interactive: false, cluster: exec.provideClusterInfo ? about() : undefined },
  };
}
