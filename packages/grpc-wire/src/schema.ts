/** The types of a protocol's calls, by name. `stream` is true if the server answers with a stream. */
export type CallTypes = Record<string, { request: object; response: object; stream: boolean }>;

/** `type` is a scalar's, an enum's or a message's name, or `map` for `map<string, string>`. */
export type Field = [name: string, type: string, label?: 'repeated' | 'optional'];

/** A `.proto` file as tables, which the generator writes. */
export interface Schema<Calls extends CallTypes = CallTypes> {
  enums: Record<string, Record<string, number>>;
  /** Each message's fields, by number. */
  messages: Record<string, Record<number, Field>>;
  calls: Record<string, [service: string, request: string, response: string, stream?: 'stream']>;
  /** Never set. It only lets the compiler infer `Calls`. */
  types?: Calls;
}

/** A message to send, in which any field may be left out. */
export type Draft<T> = T extends Buffer | string | number | boolean
  ? T
  : T extends (infer Item)[]
    ? Draft<Item>[]
    : { [K in keyof T]?: Draft<T[K]> };
