/** client-node puts an underscore before a field whose name is a reserved word, such as `default`. */
type WireName<Name> = Name extends `_${infer Reserved}` ? Reserved : Name;

/** A model of `@kubernetes/client-node`, such as `V1PersistentVolume`, as plain JSON: times are strings. */
export type Wire<Model> = Model extends Date
  ? string
  : Model extends (infer Item)[]
    ? Wire<Item>[]
    : Model extends object
      ? { [Name in keyof Model as WireName<Name>]: Wire<Model[Name]> }
      : Model;
