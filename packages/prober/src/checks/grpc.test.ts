import { Server, ServerCredentials, status as codes } from '@grpc/grpc-js';
import { expect, it, onTestFinished } from 'vitest';
import { probe } from '../index';
import { certificate, scratch } from '../peers.test-kit';

const patient = { timeoutMs: 20_000 };
const same = (bytes) => bytes;
const STATUSES = { '': [0x08, 1], shop: [0x08, 1], down: [0x08, 2], unsure: [] };

async function health({
  address = '127.0.0.1:0',
  credentials = ServerCredentials.createInsecure(),
  bare = false,
} = {}) {
  const server = new Server();
  const calls = [];
  const Check = (call, answer) => {
    calls.push(call);
    const service = call.request.subarray(2).toString();
    if (service === 'stuck') return;
    if (STATUSES[service]) answer(null, Buffer.from(STATUSES[service]));
    else answer({ code: codes.NOT_FOUND, details: `unknown service ${service}` });
  };
  const method = { path: '/grpc.health.v1.Health/Check', requestDeserialize: same, responseSerialize: same };
  if (!bare) server.addService({ Check: method }, { Check });
  onTestFinished(() => server.forceShutdown());
  const port = await new Promise((resolve, reject) =>
    server.bindAsync(address, credentials, (error, bound) => (error ? reject(error) : resolve(bound))),
  );
  return { port, calls };
}

it.each([
  ['', 'success', 'ok', ''],
  ['shop', 'success', 'ok', ''],
  ['down', 'failure', 'not-serving', 'service unhealthy (responded with "NOT_SERVING")'],
  ['unsure', 'failure', 'not-serving', 'service unhealthy (responded with "UNKNOWN")'],
  [
    'café',
    'failure',
    'not-serving',
    'error: health rpc probe failed: rpc error: code = NotFound desc = unknown service café',
  ],
])('asks after the service %j', async (service, status, reason, output) => {
  const { port } = await health();
  expect(await probe({ grpc: { port, service } }, patient)).toMatchObject({ status, reason, output });
  expect(await probe(`grpc://127.0.0.1:${port}/${service}`, patient)).toMatchObject({ status, reason, output });
});

it('says that a server has no health service', async () => {
  const { status, output } = await probe({ grpc: { port: (await health({ bare: true })).port } }, patient);
  expect(status).toBe('failure');
  expect(output).toMatch(/^error: this server does not implement the grpc health protocol \(grpc.health.v1.Health\): /);
});

it('tells a call that does not end from a connection that is not made', async () => {
  const result = await probe({ grpc: { port: (await health()).port, service: 'stuck' } });
  expect(result).toMatchObject({ reason: 'timeout', output: 'timeout: health rpc did not complete within 1s' });
});

it('sends its user agent, and headers as metadata', async () => {
  const { port, calls } = await health();
  await probe({ grpc: { port } }, { ...patient, headers: { Authorization: 'Bearer x' } });
  expect(calls[0].metadata.getMap()).toMatchObject({ 'user-agent': 'kube-probe/1.35', authorization: 'Bearer x' });
});

it('speaks TLS', async () => {
  const { cert, key } = certificate('localhost');
  const pair = { cert_chain: Buffer.from(cert), private_key: Buffer.from(key) };
  const { port } = await health({ credentials: ServerCredentials.createSsl(null, [pair]) });
  expect(await probe({ grpc: { port, mode: 'TLS' } }, patient)).toMatchObject({ status: 'success' });
  expect(await probe(`grpcs://localhost:${port}`, { ...patient, tls: { ca: cert } })).toMatchObject({
    status: 'success',
  });
  expect(await probe(`grpcs://localhost:${port}`, patient)).toMatchObject({ status: 'failure', reason: 'tls' });
  expect(await probe(`grpc://localhost:${port}`, patient)).toMatchObject({ status: 'failure', reason: 'protocol' });
});

it('speaks over a Unix socket', async () => {
  const address = `unix:${scratch()}/health.sock`;
  await health({ address });
  expect(await probe(`grpc://${address}`, patient)).toMatchObject({ status: 'success' });
  expect(await probe(`grpc://${address}:/down`, patient)).toMatchObject({ reason: 'not-serving' });
});
