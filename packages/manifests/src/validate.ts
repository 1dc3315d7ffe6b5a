import { messageOf, type FieldPath, type Problem } from '@podwright/contracts';
import { formatPath } from '@podwright/pod-model';
import type { Diagnostic } from './diagnostic';
import { readObject } from './read-object';
import { Field } from './schema/field';
import { isRecord } from './schema/shapes';

/** A `Diagnostic` for an object that is in no file. */
export type Finding = Problem & Pick<Diagnostic, 'severity' | 'code' | 'fix'>;

/** `spec.containers[0].imag: unknown field. Did you mean image?` */
export function formatFinding({ path, message, fix }: Finding): string {
  return `${path.length > 0 ? `${formatPath(path)}: ` : ''}${message}.${fix ? ` ${fix}` : ''}`;
}

/** Checks what `JSON.stringify` would send of the object, after `prepare` has had its copy. */
function validate(object: unknown, prepare: (copy: unknown) => void = () => {}): Finding[] {
  let copy: unknown;
  try {
    copy = JSON.parse(JSON.stringify(object) ?? 'null');
  } catch (error) {
    return [{ path: [], severity: 'error', code: 'wrong-type', message: `is not JSON: ${messageOf(error)}` }];
  }
  prepare(copy);

  const findings: Finding[] = [];
  const root = new Field({
    errors: 0,
    written: () => undefined,
    locate: (path) => ({ file: '', field: formatPath([...path]), path }),
    report(diagnostic) {
      // A diagnostic is made from what `locate` gave.
      const { path, severity, code, message, fix } = diagnostic as Diagnostic & { path: FieldPath };
      findings.push({ path, severity, code, message, fix });
    },
  });
  Array.from(readObject(copy, root));
  return findings;
}

/** The errors and warnings that `readManifests` would give for this object, or List, in a file. */
export function validateObject(object: unknown): Finding[] {
  return validate(object);
}

/** The same for a pod as a source may give it: `apiVersion`, `kind` and `image` are optional. */
export function validatePod(pod: unknown): Finding[] {
  return validate(pod, (copy) => {
    if (!isRecord(copy)) return;
    copy.apiVersion ??= 'v1';
    copy.kind ??= 'Pod';
    if (!isRecord(copy.spec)) return;
    // A source may add these to a pod that runs, which no manifest can.
    delete copy.spec.ephemeralContainers;
    for (const container of [copy.spec.containers, copy.spec.initContainers].flat()) {
      if (isRecord(container) && (container.image ?? '') === '') container.image = 'none';
    }
    // Nothing is taken out of a source's pod, so this warning would be untrue.
  }).filter(({ code }) => code !== 'cluster-token');
}
