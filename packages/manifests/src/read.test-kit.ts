import { Readable } from 'node:stream';
import { readManifests } from './read-manifests';

export const read = (content: string | Uint8Array | object) =>
  readManifests(['-'], {
    stdin: Readable.from([
      typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2),
    ]),
  });

/** A pod whose container takes more lines at line 8, and whose spec takes more after those. */
export const podYaml = (container = '', spec = '', name = 'web') =>
  `apiVersion: v1\nkind: Pod\nmetadata: {name: ${name}}\nspec:\n  containers:\n  - name: app\n    image: app:1\n` +
  indent(container, 4) +
  indent(spec, 2);

const indent = (text: string, by: number) => (text ? `${text.replace(/^/gm, ' '.repeat(by))}\n` : '');

/** Each diagnostic as `code field`. */
export const faults = async (content: Parameters<typeof read>[0]) =>
  (await read(content)).diagnostics.map(({ code, field }) => `${code} ${field ?? ''}`.trim());

export async function containerOf(content: Parameters<typeof read>[0]) {
  const { pods, diagnostics } = await read(content);
  if (diagnostics.length > 0) throw new Error(JSON.stringify(diagnostics));
  return pods[0]!.pod.spec.containers[0]!;
}
