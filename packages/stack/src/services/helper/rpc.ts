// The helper pod runs the text of `createRpc`, so it may refer to nothing outside itself but types.
import type { Socket } from 'node:net';

type Methods = Record<string, (parameter: never) => unknown>;

export type Call<Remote extends Methods> = <M extends keyof Remote & string>(
  method: M,
  parameter: Parameters<Remote[M]>[0],
) => Promise<Awaited<ReturnType<Remote[M]>>>;

type Message = { id: number; method?: string; parameter?: unknown; result?: unknown; error?: string };

/** Calls in both directions over one connection, a line of JSON each. Those in flight reject when it closes. */
export function createRpc<Remote extends Methods>(socket: Socket, local: Methods): Call<Remote> {
  const pending = new Map<number, { resolve: (result: never) => void; reject: (error: Error) => void }>();
  const send = (message: Message): unknown => socket.write(`${JSON.stringify(message)}\n`);
  let lastId = 0;

  async function receive(line: string): Promise<void> {
    const { id, method, parameter, result, error } = JSON.parse(line) as Message;
    if (method === undefined) {
      if (error === undefined) pending.get(id)?.resolve(result as never);
      else pending.get(id)?.reject(new Error(error));
      return void pending.delete(id);
    }
    try {
      send({ id, result: await local[method]!(parameter as never) });
    } catch (cause) {
      send({ id, error: (cause as Error).message });
    }
  }

  process
    .getBuiltinModule('node:readline')
    .createInterface({ input: socket })
    .on('line', (line) => void receive(line).catch(() => socket.destroy()))
    .on('error', () => {});
  socket.on('end', () => socket.destroy());
  socket.on('close', () => pending.forEach(({ reject }) => reject(new Error('the connection closed'))));

  return (method, parameter) =>
    new Promise((resolve, reject) => {
      if (socket.destroyed) throw new Error('the connection closed');
      pending.set(++lastId, { resolve, reject });
      send({ id: lastId, method, parameter });
    });
}
