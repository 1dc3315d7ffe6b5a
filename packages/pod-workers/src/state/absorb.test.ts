import { pod } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { exited, instance, NOW, recordOf, sandbox } from '../pod.test-kit';
import { absorb, isNewExit } from './absorb';

const MOMENT = { age: 9000, now: NOW + 5000 };
const see = (record, instances, moment = MOMENT) => absorb(record, { sandboxes: [sandbox()], instances }, moment);
const appOf = (record) => record.containers[0];
const running = recordOf(pod(), { app: { ready: true } });

it('keeps the newest instance and the one before it, in whatever order they are listed', () => {
  const instances = [1, 2, 0].map((attempt) => instance('app', exited(1, { attempt })));
  expect(appOf(see(recordOf(pod()), instances))).toMatchObject({ current: { id: 'app-2' }, previous: { id: 'app-1' } });
});

it('counts a restart against the next instance, and passes on no probe result', () => {
  const { current } = appOf(see(running, [instance('app', exited(1)), instance('app', { attempt: 1 })]));
  expect([current.streak, current.ready]).toEqual([1, undefined]);
});

it("puts a start and an exit on the pod's own clock once, whatever the wall clock does later", () => {
  const instances = [instance('app', { state: 'exited', exit: { code: 1, finishedAt: NOW + 3000 } })];
  const record = see(see(running, instances), instances, { age: 10_000, now: NOW + 3_600_000 });
  expect(appOf(record).current).toMatchObject({ startedAtAge: 4000, exitedAtAge: 7000 });
});

it("puts the cause of a stop before the exit's own message, once", () => {
  const marked = recordOf(pod(), { app: { stop: { cause: { message: 'Killed' } } } });
  const instances = [instance('app', exited(1, { exit: { code: 1, finishedAt: NOW, message: 'bye' } }))];
  expect(appOf(see(see(marked, instances), instances)).current.exit.message).toBe('Killed\nbye');
});

it('remembers an exit that the runtime has dropped', () => {
  expect(appOf(see(recordOf(pod(), { app: exited(0) }), [])).current.exit.code).toBe(0);
});

it('takes a vanished instance as lost, until it is seen again', () => {
  const lost = see(running, []);
  expect(appOf(lost).current.exit).toMatchObject({ code: 137, reason: 'ContainerStatusUnknown' });
  expect(appOf(see(lost, [instance('app')])).current).toMatchObject({ state: 'running', exit: undefined });
  expect(appOf(see(lost, [instance('app', exited(0))])).current.exit.code).toBe(0);
});

it('changes nothing once the pod has stopped', () => {
  const stopped = recordOf(pod(), { app: exited(0) }, { termination: { stopped: true } });
  expect(see(stopped, [instance('app', { attempt: 1 })])).toBe(stopped);
});

it('knows an exit as news only the first time', () => {
  const dead = instance('app', exited(1));
  expect([isNewExit(running, dead), isNewExit(see(running, [dead]), dead)]).toEqual([true, false]);
});

describe('the sandbox', () => {
  const chosen = (known, sandboxes, instances = []) =>
    absorb(recordOf(pod(), {}, { sandbox: known }), { sandboxes, instances }, MOMENT).sandbox;
  const newer = sandbox({ id: 'newer', attempt: 1 });

  it('is the known one, else an inhabited one, else the newest', () => {
    expect(chosen(sandbox(), [newer, sandbox()]).id).toBe('box');
    expect(chosen(undefined, [newer, sandbox()], [instance('app')]).id).toBe('box');
    expect(chosen(undefined, [sandbox(), newer]).id).toBe('newer');
  });

  it('keeps its address when it has stopped or gone', () => {
    const kept = { id: 'box', state: 'stopped', ips: ['127.1.0.1'] };
    expect(chosen(sandbox(), [sandbox({ state: 'stopped', ips: [] })])).toMatchObject(kept);
    expect(chosen(sandbox(), [])).toMatchObject(kept);
  });
});
