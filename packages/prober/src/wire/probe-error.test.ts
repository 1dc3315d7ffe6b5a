import net from 'node:net';
import os from 'node:os';
import { Result } from '@podwright/contracts';
import { expect, it, onTestFinished, vi } from 'vitest';
import { CLOSED_PORT, web } from '../peers.test-kit';
import { firstAttempt, probed, realProber } from '../prober.test-kit';
import { toProbeError } from './probe-error';

const systemError = (code, fields = {}) => Object.assign(new Error(code), { code, syscall: 'connect', ...fields });

function failDials(code, times = Infinity) {
  const { connect } = net.Socket.prototype;
  const spy = vi.spyOn(net.Socket.prototype, 'connect').mockImplementation(function (...args) {
    connect.apply(this, args);
    return times-- > 0 ? this.destroy(systemError(code)) : this;
  });
  onTestFinished(() => spy.mockRestore());
}

const port = CLOSED_PORT;

it.each([
  [{ httpGet: { port } }, 'EMFILE'],
  [{ httpGet: { port, scheme: 'HTTPS' } }, 'ENFILE'],
  [{ tcpSocket: { port } }, 'EADDRNOTAVAIL'],
  [{ tcpSocket: { port, speaks: 'redis' } }, 'ENOBUFS'],
  [{ grpc: { port } }, 'ENOMEM'],
])('takes %j that meets %s as an error of its own, and logs it', async (action, code) => {
  failDials(code);
  const log = { warn: vi.fn() };
  const output = expect.stringContaining('the prober is out of');
  expect(await firstAttempt(action, { log })).toMatchObject({ status: 'error', reason: 'no-resources', output });
  expect(log.warn).toHaveBeenCalledExactlyOnceWith(expect.any(String), { error: output });
});

it('counts such attempts as nothing, even with countErrors', async () => {
  const liveness = () => Promise.reject(new Error('cannot exec', { cause: systemError('EMFILE') }));
  const it = probed({ liveness: { countErrors: true, failureThreshold: 1 } }, { answers: { liveness } });
  await it.clock.advance(5000);
  expect(it.attempts.map(({ result }) => result.reason)).toEqual(Array(5).fill('no-resources'));
  expect(it.result('liveness')).toBe(Result.Success);
});

it('has a hook wait until there is a descriptor for it', async () => {
  const { port, requests } = await web();
  failDials('EMFILE', 2);
  await realProber().callHook({ port }, { addresses: ['127.0.0.1'] }, new AbortController().signal);
  expect(requests).toHaveLength(1);
});

it('tells a host with no IPv6 from one with no free port', () => {
  const interfaces = vi.spyOn(os, 'networkInterfaces').mockReturnValue({});
  onTestFinished(() => interfaces.mockRestore());
  const both = new AggregateError([systemError('ECONNREFUSED'), systemError('EADDRNOTAVAIL', { address: '::1' })]);
  expect(toProbeError(both).reason).toBe('refused');
  interfaces.mockReturnValue({ lo: [{ family: 'IPv6', internal: true, scopeid: 0 }] });
  expect(toProbeError(both).reason).toBe('no-resources');
});
