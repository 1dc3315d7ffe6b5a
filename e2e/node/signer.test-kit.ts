import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { api, eventually, kubectl, LAB, pki, uniqueName } from '../kit';

const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
export const CLIENT = 'kubernetes.io/kube-apiserver-client-kubelet';
export const SERVING = 'kubernetes.io/kubelet-serving';

export const removeRequests = () => api('DELETE', REQUESTS);

export const pending = (signerName: string) =>
  eventually(`a request to ${signerName}`, async () => {
    const { items } = await api('GET', REQUESTS);
    return items.find(({ spec, status }) => spec.signerName === signerName && !status.conditions);
  });

/** Plays the approver and the signer: a cluster's own cannot issue a certificate that is nearly due. */
export async function sign({ metadata, spec }, { fromHours = -1, toHours = 24 } = {}) {
  const folder = mkdtempSync(`${LAB}/signing-`);
  const date = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().replace(/[-:T]|\.\d+/g, '');
  writeFileSync(`${folder}/request`, Buffer.from(spec.request, 'base64'));
  writeFileSync(`${folder}/index`, '');
  writeFileSync(
    `${folder}/config`,
    `[ca]\ndefault_ca=lab\n[lab]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\ndefault_md=sha256\npolicy=names
    copy_extensions=copy\nx509_extensions=use\n[names]\norganizationName=supplied\ncommonName=supplied
    [use]\nextendedKeyUsage=${spec.signerName === SERVING ? 'serverAuth' : 'clientAuth'}\n`,
  );
  const authority = ['-config', 'config', '-cert', '../pki/ca.crt', '-keyfile', '../pki/ca.key'];
  const validity = ['-startdate', date(fromHours), '-enddate', date(toHours)];
  const pem = execFileSync('openssl', ['ca', '-batch', '-notext', '-in', 'request', ...authority, ...validity], {
    cwd: folder,
    stdio: 'pipe',
  });
  await kubectl('certificate', 'approve', metadata.name);
  await api('PATCH', `${REQUESTS}/${metadata.name}/status`, { status: { certificate: pem.toString('base64') } });
  return new X509Certificate(pem);
}

/** A kubeconfig whose token may ask for a certificate, and do nothing else. */
export async function writeBootstrapKubeconfig(file: string) {
  const name = uniqueName('bootstrap');
  await kubectl('create', 'serviceaccount', name);
  const role = ['--clusterrole=system:node-bootstrapper', `--serviceaccount=default:${name}`];
  await kubectl('create', 'clusterrolebinding', name, ...role);
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'lab',
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: name } }],
    clusters: [
      {
        name: 'lab',
        cluster: { server: 'https://127.0.0.1:6443', 'certificate-authority-data': pki('ca.crt').toString('base64') },
      },
    ],
    users: [{ name, user: { token: (await kubectl('create', 'token', name)).trim() } }],
  };
  writeFileSync(file, JSON.stringify(config));
  return `system:serviceaccount:default:${name}`;
}
