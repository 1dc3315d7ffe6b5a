/** Names a service, and carries its type. Keys are compared by name, so two copies of a package agree. */
export interface ServiceKey<T> {
  readonly name: string;
  /** Never set. It only lets the compiler infer `T`. */
  readonly type?: T;
}

export interface Provision<T = unknown> {
  key: ServiceKey<T>;
  /** Called at each `use`. Plugins that declare the need start after the provider. */
  get(): T;
}

export function serviceKey<T>(name: string): ServiceKey<T> {
  return { name };
}

export function provide<T>(key: ServiceKey<T>, get: () => NoInfer<T>): Provision<T> {
  return { key, get };
}
