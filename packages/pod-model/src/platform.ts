const GO_NAMES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le', win32: 'windows' };

/** Node's name for an operating system or an architecture, as Go and so Kubernetes has it. */
export function goNameOf(name: string): string {
  return GO_NAMES[name] ?? name;
}
