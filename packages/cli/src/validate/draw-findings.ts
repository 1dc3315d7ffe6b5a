import { formatDiagnostic } from '@podwright/manifests';
import { plural } from '../output/layout';
import { toned, type Line } from '../output/screen';
import type { Finding } from './check';

export const countOf = (findings: Finding[], wanted: Finding['severity']): number =>
  findings.filter(({ severity }) => severity === wanted).length;

/** A line each. Notes that say the same of many pods are given once. */
export function drawFindings(findings: Finding[]): Line[] {
  const said = new Set<string>();
  return findings.flatMap(({ severity, ...found }): Line[] => {
    // With no line number after it, a file's name would read as the sentence's first word.
    const finding = found.line === undefined ? { ...found, file: `${found.file}:` } : found;
    if (severity !== 'note') {
      return [[toned(severity === 'error' ? 'red' : 'yellow', formatDiagnostic({ ...finding, severity }))]];
    }
    if (said.has(finding.message)) return [];
    said.add(finding.message);
    const field = finding.field ? `note: ${finding.field}` : 'note';
    return [[toned('dim', formatDiagnostic({ ...finding, field, severity: 'error' }))]];
  });
}

/** Such as `2 errors and 1 warning`, or nothing. */
export function tally(findings: Finding[]): string {
  return (['error', 'warning'] as const)
    .flatMap((severity) => (countOf(findings, severity) > 0 ? plural(countOf(findings, severity), severity) : []))
    .join(' and ');
}
