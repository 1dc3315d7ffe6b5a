export interface ImageName {
  /** Absent where the name leaves it to the runtime's default. */
  registry?: string;
  repository: string;
  tag?: string;
  digest?: string;
}

const COMPONENT = /^[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*$/;
const REGISTRY = /^(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::\d+)?$/;
const SUFFIXES = /^([^@]+?)(?::(\w[\w.-]{0,127}))?(?:@([A-Za-z][\w+.-]*:[0-9a-fA-F]{32,}))?$/;

/** Splits an image's name, or gives nothing if it is not one. */
export function parseImageName(image: string): ImageName | undefined {
  const [, name, tag, digest] = (image.length <= 1024 && SUFFIXES.exec(image)) || [];
  if (!name || name.length > 255) return undefined;
  const parts = name.split('/');
  const registry = parts.length > 1 && /[.:A-Z]|^localhost$/.test(parts[0]!) ? parts.shift() : undefined;
  const valid = (registry === undefined || REGISTRY.test(registry)) && parts.every((part) => COMPONENT.test(part));
  return valid ? { registry, repository: parts.join('/'), tag, digest } : undefined;
}
