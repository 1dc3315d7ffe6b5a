import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { onTestFinished } from 'vitest';

/** Listens on loopback until the test ends, and gives the port. `server.open` holds its connections. */
export async function listen(server, where = { host: '127.0.0.1', port: 0 }) {
  server.open = new Set();
  server.on('connection', (socket) => {
    server.open.add(socket);
    socket.on('error', () => {}).on('close', () => server.open.delete(socket));
  });
  await once(server.listen(where), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of server.open) socket.destroy();
  });
  return server.address().port;
}

/** An HTTP server that records its requests, and answers with `self.code` unless it is given a handler. */
export async function web(handle = undefined, create = http.createServer, where = undefined) {
  const self = { code: 200, requests: [] };
  self.server = create((request, response) => {
    self.requests.push(request);
    if (handle) handle(request, response);
    else response.writeHead(self.code).end('fine');
  });
  self.port = await listen(self.server, where);
  self.url = `http://127.0.0.1:${self.port}`;
  return self;
}

/** A peer that does as it likes once a request has begun. */
export const raw = (respond) => listen(net.createServer((socket) => socket.once('data', () => respond(socket))));

/** Below the range that the system hands out, so that no other test's server can come to hold it. */
export const CLOSED_PORT = 1;

export const hasIpv6 = await new Promise((resolve) => {
  const server = net.createServer().on('error', () => resolve(false));
  server.listen(0, '::1', () => server.close(() => resolve(true)));
});

export function scratch() {
  const folder = mkdtempSync(`${tmpdir()}/prober-`);
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

/** A self-signed certificate for one name, which is its own authority. */
export function certificate(name) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const sequence = (...parts) => der(0x30, ...parts);
  const oid = (hex) => der(0x06, Buffer.from(hex, 'hex'));
  const ecdsaWithSha256 = sequence(oid('2a8648ce3d040302'));
  const commonName = sequence(der(0x31, sequence(oid('550403'), der(0x0c, name))));
  const validity = sequence(der(0x17, '200101000000Z'), der(0x18, '21200101000000Z'));
  const altName = sequence(oid('551d11'), der(0x04, sequence(der(0x82, name))));
  const signed = sequence(
    der(0xa0, der(0x02, [2])),
    der(0x02, [1]),
    ecdsaWithSha256,
    commonName,
    validity,
    commonName,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(altName)),
  );
  const whole = sequence(signed, ecdsaWithSha256, der(0x03, [0], sign('sha256', signed, privateKey)));
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${whole.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  };
}
