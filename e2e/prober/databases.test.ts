import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chmodSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { probe, waitFor } from '@podwright/prober';
import { afterAll, expect, it } from 'vitest';
import { certificate } from '../../packages/prober/src/peers.test-kit';
import { eventually, NODE_IP } from '../kit/lab';

// The lab has a network of its own, so the databases' usual ports are free.
const folder = mkdtempSync('/tmp/prober-databases-');
chmodSync(folder, 0o777);
const NOBODY = { uid: 65534, gid: 65534, cwd: folder };
const patient = { timeoutMs: 30_000 };
const children = [];

const run = (file, args) => promisify(execFile)(file, args, NOBODY);

function start(file, args, user = NOBODY) {
  const log = openSync(`${folder}/${file.split('/').at(-1)}.log`, 'a');
  const child = spawn(file, args, { ...user, stdio: ['pipe', log, log] });
  children.push(child);
  const exited = once(child, 'exit');
  return { signal: (name) => child.kill(name), stop: (name) => (child.kill(name), exited), exited };
}

const until = (url, words) =>
  eventually(`${url} says ${words}`, async () => {
    const result = await probe(url, patient);
    return words.test(result.output) && result;
  });

afterAll(() => {
  children.forEach((child) => child.kill('SIGKILL'));
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

it.concurrent('judges PostgreSQL as pg_isready does, from start-up to shutdown', async () => {
  const bin = `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql').sort().at(-1)}/bin`;
  const [data, url] = [`${folder}/postgres`, 'postgres://127.0.0.1'];
  const postgres = (...flags) => start(`${bin}/postgres`, ['-D', data, '-k', folder, '-c', 'fsync=off', ...flags]);
  const isReady = () =>
    run(`${bin}/pg_isready`, ['-h', '127.0.0.1', '-U', 'postgres', '-t', '30']).then(
      () => true,
      () => false,
    );
  await run(`${bin}/initdb`, ['-D', data, '-U', 'postgres', '--no-sync', '--no-locale', '--auth=trust']);

  let server = postgres();
  await waitFor(url, patient);
  for (const other of ['postgres://stranger:secret@127.0.0.1:5432/none', `postgres://unix:${folder}/.s.PGSQL.5432`]) {
    expect(await probe(other, patient)).toMatchObject({ status: 'success' });
  }
  expect(await isReady()).toBe(true);
  expect(readFileSync(`${folder}/postgres.log`, 'utf8')).not.toMatch(/could not (send|receive)|incomplete|unexpected/);

  // A smart shutdown waits for this session.
  const session = start(`${bin}/psql`, ['-h', '127.0.0.1', '-U', 'postgres', '-c', '\\echo connected', '-f', '-']);
  await eventually('the session is open', () => readFileSync(`${folder}/psql.log`, 'utf8').includes('connected'));
  server.signal('SIGTERM');
  expect(await until(url, /the database system is shutting down/)).toMatchObject({ status: 'failure' });
  expect([await isReady(), (await probe('tcp:5432', patient)).status]).toEqual([false, 'success']);
  await session.stop('SIGKILL');
  await server.exited;
  expect(await probe(url, patient)).toMatchObject({ reason: 'refused' });

  // A standby that is not hot never finishes starting.
  appendFileSync(`${data}/standby.signal`, '');
  server = postgres('-c', 'hot_standby=off');
  expect(await until(url, /starting up|not accepting connections/)).toMatchObject({ reason: 'not-serving' });
  expect(await isReady()).toBe(false);
  await server.stop('SIGINT');

  appendFileSync(`${folder}/hba`, 'host all all all scram-sha-256\n');
  server = postgres('-c', `hba_file=${folder}/hba`);
  await waitFor(url, patient);
  expect(await isReady()).toBe(true);
  await server.stop('SIGINT');
});

it.concurrent('probes MariaDB a thousand times without being blocked, as a bare connection is', async () => {
  const [flags, url] = [
    ['--no-defaults', `--datadir=${folder}/maria`, '--innodb-log-file-size=4M'],
    `mysql://${NODE_IP}`,
  ];
  const socket = `--socket=${folder}/maria.sock`;
  const sql = (text) => run('mariadb', ['--no-defaults', socket, '-u', 'root', '-e', text]);
  await run('mariadb-install-db', [...flags, '--auth-root-authentication-method=normal', '--skip-test-db']);
  expect(await probe(url, patient)).toMatchObject({ reason: 'refused' });

  // It counts errors only for a client whose name it could look up, so it gets a hosts file of its own.
  appendFileSync(`${folder}/hosts`, `127.0.0.1 localhost\n${NODE_IP} client.test\n`);
  const withHosts = ['--mount', 'sh', '-c', `mount --bind ${folder}/hosts /etc/hosts && exec "$@"`, 'sh'];
  const own = [socket, '--user=nobody', `--pid-file=${folder}/maria.pid`, '--max-connect-errors=5'];
  const server = start('unshare', [...withHosts, '/usr/sbin/mariadbd', ...flags, ...own], {});
  await waitFor(`mysql://unix:${folder}/maria.sock`, patient);
  await sql("CREATE USER app@'%' IDENTIFIED BY 'secret'; FLUSH HOSTS");
  for (let count = 0; count < 1000; count += 1) expect(await probe(url, patient)).toMatchObject({ status: 'success' });

  for (let count = 0; count < 20; count += 1) await probe(`tcp://${NODE_IP}:3306`, patient);
  expect(await until(url, /error 1129: Host .* is blocked/)).toMatchObject({ status: 'failure' });
  await server.stop('SIGTERM');
  expect(await probe(url, patient)).toMatchObject({ reason: 'refused' });
});

it.concurrent('follows Redis through loading, logins, TLS and shutdown', async () => {
  const { cert, key } = certificate('cache.test');
  appendFileSync(`${folder}/redis.pem`, cert + key);
  const redis = (flags) => start('redis-server', `--bind 127.0.0.1 --dir ${folder} ${flags}`.split(' '));
  const cli = (line) => run('redis-cli', line.split(' '));
  const url = 'redis://127.0.0.1';

  let server = redis('--enable-debug-command yes');
  await waitFor(url, patient);
  expect(await probe('redis://:hunter2@127.0.0.1', patient)).toMatchObject({ status: 'failure', reason: 'forbidden' });
  await cli('DEBUG POPULATE 20000');
  await server.stop('SIGTERM');
  expect(await probe(url, patient)).toMatchObject({ reason: 'refused' });

  const pem = `--tls-cert-file ${folder}/redis.pem --tls-key-file ${folder}/redis.pem`;
  const slowly = '--key-load-delay 10000 --loading-process-events-interval-bytes 1024';
  server = redis(`${slowly} --tls-port 6380 --tls-auth-clients no ${pem}`);
  expect(await until(url, /LOADING/)).toMatchObject({ status: 'failure', reason: 'not-serving' });
  await cli('CONFIG SET key-load-delay 0');
  await waitFor(url, patient);

  await cli('ACL SETUSER app on >p@ss +ping');
  await cli('CONFIG SET requirepass hunter2');
  expect(await probe(url, patient)).toMatchObject({ status: 'warning', output: expect.stringContaining('NOAUTH') });
  expect(await probe('redis://:wrong@127.0.0.1', patient)).toMatchObject({ status: 'failure', reason: 'forbidden' });
  const tls = { ca: cert, serverName: 'cache.test' };
  await waitFor(['redis://:hunter2@127.0.0.1', 'rediss://app:p%40ss@127.0.0.1:6380'], { ...patient, tls });
  server.signal('SIGTERM');
  await waitFor(url, { ...patient, reverse: true });
});
