import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { systemClock } from '@podwright/contracts';
import { onTestFinished, vi } from 'vitest';
import { runCommand } from './command';
import { createScreen } from './output/screen';

/** A screen that keeps what is written to it. */
export function capture(traits: { isTTY?: boolean; columns?: number; rows?: number } = {}, env = {}) {
  let text = '';
  const stream = new Writable({
    write(chunk, _, done) {
      text += chunk;
      done();
    },
  });
  return { screen: createScreen(Object.assign(stream, traits), env), text: () => text };
}

/** A folder of the test's own, and the command confined to it. */
export function workspace() {
  const folder = mkdtempSync(join(tmpdir(), 'pw-'));
  const running = [];
  /** What the next command reads. */
  const stdin = { text: '' };
  onTestFinished(async () => {
    // Twice, to cut grace periods short.
    for (const command of [...running, ...running]) command.interrupt();
    await Promise.all(running.map(({ exited }) => exited));
    rmSync(folder, { recursive: true, force: true });
  });

  function start(...argv: string[]) {
    const [out, err] = [capture(), capture()];
    let listener;
    let ended = false;
    const exited = runCommand(argv, {
      stdin: Readable.from([Buffer.from(stdin.text)], { objectMode: false }),
      out: out.screen,
      err: err.screen,
      env: { PODWRIGHT_SOCKET_DIR: join(folder, 'sockets') },
      clock: systemClock,
      onInterrupt: (callback) => (listener = callback),
    }).finally(() => (ended = true));
    const command = {
      exited,
      out: out.text,
      err: err.text,
      interrupt: (cause = 'SIGINT') => ended || listener?.(cause),
      async says(text: string) {
        const check = () => {
          if (!(out.text() + err.text()).includes(text))
            throw new Error(`No "${text}" in:\n${out.text()}${err.text()}`);
        };
        await vi.waitFor(check, { timeout: 20_000, interval: 10 });
      },
    };
    running.push(command);
    return command;
  }

  return {
    folder,
    stdin,
    start,
    async podwright(...argv: string[]) {
      const command = start(...argv);
      return { code: await command.exited, out: command.out(), err: command.err() };
    },
    file(name: string, ...documents: (string | object)[]) {
      const path = join(folder, name);
      mkdirSync(dirname(path), { recursive: true });
      const texts = documents.map((each) => (typeof each === 'string' ? each : JSON.stringify(each, undefined, 2)));
      writeFileSync(path, texts.join('\n---\n'));
      return path;
    },
  };
}

export const sh = (name: string, script: string, fields = {}) => ({
  name,
  image: 'busybox:1',
  command: ['sh', '-c', script],
  ...fields,
});

export const manifest = (name: string, spec: object, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, ...metadata },
  spec,
});
