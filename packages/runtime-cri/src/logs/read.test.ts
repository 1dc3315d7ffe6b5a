import { appendFileSync, readdirSync, renameSync } from 'node:fs';
import { expect, it } from 'vitest';
import { soon, startFake } from '../fake-daemon.test-kit';

async function following() {
  const fake = await startFake();
  const log = (fake.container.logPath = `${fake.folder}/0.log`);
  const write = (text, path = log) => appendFileSync(path, `2030-01-01T00:00:00Z stdout F ${text}\n`);
  const seen = { text: '', hasEnded: false };
  void (async () => {
    for await (const { data } of fake.runtime.logs('c1', { follow: true, signal: fake.signal })) seen.text += data;
    seen.hasEnded = true;
  })();
  /** Lets time pass meanwhile, so that nothing rests on the machine's file notifications. */
  const until = (check) => soon(() => fake.clock.advance(50).then(check));
  return { ...fake, log, write, seen, until };
}

it('follows a log from before its file exists, through a rotation, to the exit', async () => {
  const { log, write, seen, until, exit } = await following();
  write('one');
  await until(() => seen.text);
  renameSync(log, `${log}.20300101-000000`);
  write('three');
  write('two', `${log}.20300101-000000`);
  await until(() => seen.text.includes('three'));
  write('four');
  exit({ exitCode: 0 });
  await until(() => seen.hasEnded);
  expect(seen.text).toBe('one\ntwo\nthree\nfour\n');
});

it('ends as soon as a list sees the exit, with no time passing', async () => {
  const { write, seen, until, exit, instance } = await following();
  write('one');
  await until(() => seen.text);
  exit({ exitCode: 0 });
  await instance();
  await soon(() => seen.hasEnded);
  expect(seen.text).toBe('one\n');
});

it("removes a container's rotated logs with it, and no other's", async () => {
  const { runtime, signal, folder, container } = await startFake({ handlers: { RemoveContainer: () => ({}) } });
  container.logPath = `${folder}/1.log`;
  for (const name of ['1.log', '1.log.20300101-000000.gz', '11.log']) appendFileSync(`${folder}/${name}`, '');
  await runtime.removeContainer('c1', signal);
  expect(readdirSync(folder).sort()).toEqual(['11.log', 'cri.sock']);
});
