export interface ApiObject {
  metadata?: { resourceVersion?: string; managedFields?: unknown };
}

/** Drops the record of who wrote which field. It is often half of an object, and a patch needs none of it. */
export function withoutManagedFields<T extends ApiObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata ?? {};
  return { ...object, metadata };
}

/** A quote after `{` or `,` that `f:` follows can only open a member's name. */
const MANAGED_LEAF = /(?<=[{,])"f:[^"\\]*":\{\},/g;

/**
 * `JSON.parse`, less most of `managedFields`. They have an object for each key of a ConfigMap, which takes longer to
 * parse than the map itself. It is for the core group only: a custom resource may have such members of its own.
 */
export const parseSkippingManagedFields = (json: string): unknown => JSON.parse(json.replace(MANAGED_LEAF, ''));
