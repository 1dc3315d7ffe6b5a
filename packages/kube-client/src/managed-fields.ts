export interface ApiObject {
  metadata?: { resourceVersion?: string; managedFields?: unknown };
}

/** Drops the record of who wrote which field. It is often half of an object, and a patch needs none of it. */
export function withoutManagedFields<T extends ApiObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata ?? {};
  return { ...object, metadata };
}
