import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { api, container, eventually, IDLE, LAB, NAMESPACE, Pod, ready, status, uniqueName, useAgent } from '../kit';

// Both runtimes speak plain HTTP to a registry on loopback.
const REGISTRY = '127.0.0.1:5055';
const PASSWORD = 'open-sesame';
const authorization = `Basic ${btoa(`puller:${PASSWORD}`)}`;
const providerDir = mkdtempSync(`${LAB}/provider-`);
const agent = useAgent({ flags: installProvider() });
let registry;

/** It is asked only for a service account that has a role. For the role `hang` it prints the password and hangs. */
function installProvider() {
  const apiVersion = 'credentialprovider.kubelet.k8s.io/v1';
  const auth = { [REGISTRY]: { username: 'puller', password: PASSWORD } };
  const answer = JSON.stringify({ apiVersion, kind: 'CredentialProviderResponse', cacheKeyType: 'Registry', auth });
  const script = `read -r request
case $request in *'"hang"'*) echo ${PASSWORD} >&2; sleep 600;; esac
echo "$request" >>${providerDir}/requests; echo '${answer}'`;
  writeFileSync(`${providerDir}/provider`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const tokenAttributes = {
    serviceAccountTokenAudience: 'registry.lab.test',
    cacheType: 'ServiceAccount',
    requireServiceAccount: true,
    requiredServiceAccountAnnotationKeys: ['lab.test/role'],
  };
  const providers = [
    { name: 'provider', apiVersion, matchImages: [REGISTRY], defaultCacheDuration: '1h', tokenAttributes },
  ];
  const config = { apiVersion: 'kubelet.config.k8s.io/v1', kind: 'CredentialProviderConfig', providers };
  writeFileSync(`${providerDir}/config.json`, JSON.stringify(config));
  return [
    `--image-credential-provider-config=${providerDir}/config.json`,
    `--image-credential-provider-bin-dir=${providerDir}`,
  ];
}

/** With the node's right to ask for its tokens for the provider's audience. */
async function accountWithRole(role) {
  const name = uniqueName('puller');
  const rbac = '/apis/rbac.authorization.k8s.io/v1/namespaces/default';
  await api('POST', `${NAMESPACE}/serviceaccounts`, { metadata: { name, annotations: { 'lab.test/role': role } } });
  const rule = { verbs: ['request-serviceaccounts-token-audience'], apiGroups: [''], resources: ['registry.lab.test'] };
  await api('POST', `${rbac}/roles`, { metadata: { name }, rules: [{ ...rule, resourceNames: [name] }] });
  await api('POST', `${rbac}/rolebindings`, {
    metadata: { name },
    roleRef: { kind: 'Role', name },
    subjects: [{ kind: 'Group', name: 'system:nodes' }],
  });
  return name;
}

async function send(method, url, body?, type = 'application/octet-stream') {
  const headers = { authorization, 'content-type': type };
  const response = await fetch(new URL(url, `http://${REGISTRY}`), { method, headers, body });
  if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${await response.text()}`);
  return response;
}

async function pushBlob(mediaType, content) {
  const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
  const upload = (await send('POST', '/v2/private/blobs/uploads/')).headers.get('location');
  await send('PUT', `${upload}&digest=${digest}`, content);
  return { mediaType: `application/vnd.docker.${mediaType}`, digest, size: content.length };
}

/** The lab's busybox under another ID, so that only a pull can bring it. */
async function pushImage() {
  const part = (name) => execFileSync('tar', ['-xOf', `${LAB}/busybox.tar`, name], { maxBuffer: 1 << 26 });
  const settings = { ...JSON.parse(part('config.json').toString()), author: 'private' };
  const config = await pushBlob('container.image.v1+json', Buffer.from(JSON.stringify(settings)));
  const layer = await pushBlob('image.rootfs.diff.tar.gzip', gzipSync(part('layer.tar')));
  const mediaType = 'application/vnd.docker.distribution.manifest.v2+json';
  const manifest = JSON.stringify({ schemaVersion: 2, mediaType, config, layers: [layer] });
  await send('PUT', '/v2/private/manifests/1', manifest, mediaType);
}

beforeAll(async () => {
  const folder = mkdtempSync(`${LAB}/registry-`);
  execFileSync('htpasswd', ['-Bbc', `${folder}/htpasswd`, 'puller', PASSWORD], { stdio: 'ignore' });
  const config = {
    version: '0.1',
    storage: { filesystem: { rootdirectory: `${folder}/data` } },
    http: { addr: REGISTRY },
    auth: { htpasswd: { realm: 'lab', path: `${folder}/htpasswd` } },
  };
  writeFileSync(`${folder}/config.json`, JSON.stringify(config));
  registry = spawn('docker-registry', ['serve', `${folder}/config.json`], { stdio: 'ignore' });
  await eventually('the registry answers', () => send('GET', '/v2/'));
  await pushImage();
});
afterAll(() => registry?.kill());

async function podWithPasswords(passwords: string[], serviceAccountName?: string) {
  const imagePullSecrets = [];
  for (const password of passwords) {
    const name = uniqueName('pull');
    const auths = { [REGISTRY]: { auth: btoa(`puller:${password}`) } };
    const stringData = { '.dockerconfigjson': JSON.stringify({ auths }) };
    await api('POST', `${NAMESPACE}/secrets`, {
      metadata: { name },
      type: 'kubernetes.io/dockerconfigjson',
      stringData,
    });
    imagePullSecrets.push({ name });
  }
  const image = { image: `${REGISTRY}/private:1`, imagePullPolicy: 'Always' };
  return Pod.create({ imagePullSecrets, serviceAccountName, containers: [container('main', IDLE, image)] });
}

it.concurrent.each([
  ['the password', [PASSWORD]],
  ['a wrong password and then the right one', ['guess', PASSWORD]],
])('pulls a private image with %s', async (_, passwords) => {
  const pod = await podWithPasswords(passwords);
  await pod.until('Ready', ready);
  await pod.event('Pulled', /Successfully pulled/);
  const events = await pod.events();
  expect(events.map(({ reason }) => reason)).not.toContain('Failed');
  for (const secret of [PASSWORD, btoa(`puller:${PASSWORD}`)]) {
    expect(JSON.stringify([events, pod.current, agent.log()])).not.toContain(secret);
  }
});

it.concurrent.each([
  ['no password', []],
  ['a wrong password', ['guess']],
])('cannot pull it with %s', async (_, passwords) => {
  const pod = await podWithPasswords(passwords);
  await pod.until('backing off', (p) => status(p, 'main').state?.waiting?.reason === 'ImagePullBackOff');
  await pod.event('Failed', /auth/i);
});

it.concurrent("pulls it with what a credential provider gives for the pod's token, and keeps that answer", async () => {
  const account = await accountWithRole('reader');
  const first = await podWithPasswords([], account);
  await first.until('Ready', ready);
  await (await podWithPasswords([], account)).until('Ready', ready);

  const [line, ...more] = readFileSync(`${providerDir}/requests`, 'utf8').trim().split('\n');
  const { image, serviceAccountAnnotations, serviceAccountToken } = JSON.parse(line);
  expect([image, serviceAccountAnnotations, more]).toEqual([`${REGISTRY}/private`, { 'lab.test/role': 'reader' }, []]);
  expect(JSON.parse(Buffer.from(serviceAccountToken.split('.')[1], 'base64url').toString())).toMatchObject({
    aud: ['registry.lab.test'],
    'kubernetes.io': { pod: { name: first.name } },
  });
});

it.concurrent("pulls it with the pod's Secret while a credential provider hangs", async () => {
  const pod = await podWithPasswords([PASSWORD], await accountWithRole('hang'));
  await pod.until('Ready', ready);
  // The provider's minute is not up, or its failure would be in the log.
  expect(agent.log()).not.toMatch(new RegExp(`credential provider failed.*took longer|${PASSWORD}`));
});
