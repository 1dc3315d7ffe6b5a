import { printable } from '@podwright/contracts';

export type Path = readonly (string | number)[];

export type DiagnosticCode =
  | 'unreadable'
  | 'no-objects'
  | 'encoding'
  | 'syntax'
  | 'unrendered-template'
  | 'tab-indentation'
  | 'limit-exceeded'
  | 'unknown-kind'
  | 'unknown-field'
  | 'wrong-type'
  | 'required'
  | 'invalid-value'
  | 'forbidden'
  | 'duplicate'
  | 'not-found'
  | 'repeated-key'
  | 'cluster-token'
  | 'liveness-same-as-readiness'
  | 'timeout-exceeds-period'
  | 'undeclared-port-name'
  | 'prestop-outlasts-grace'
  | 'unprobed-sidecar';

export interface Location {
  /** As it was given, or `<stdin>`. */
  file: string;
  /** From 1. Absent where the fault is the whole file's. */
  line?: number;
  column?: number;
  /** From the root of the object as written, such as `spec.template.spec.containers[0].image`. */
  field?: string;
}

export interface Diagnostic extends Location {
  severity: 'error' | 'warning';
  /** A `DiagnosticCode`, for those that this package raises. */
  code: string;
  message: string;
  /** A sentence that gives the likely fix. */
  fix?: string;
}

/** One line that is safe for a terminal: `pod.yaml:14:5 spec.containers[0].imag: unknown field. Did you mean image?` */
export function formatDiagnostic({ severity, code, file, line, column, field, message, fix }: Diagnostic): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(':');
  const label = severity === 'warning' ? `warning[${code}] ` : '';
  const sentence = /[.?!]$/.test(message) ? message : `${message}.`;
  return printable(`${place} ${label}${field ? `${field}: ` : ''}${sentence}${fix ? ` ${fix}` : ''}`);
}

/** A fault past which a file or a document cannot be read. */
export class Unreadable extends Error {
  constructor(
    readonly code: DiagnosticCode,
    message: string,
    /** `offset` is within the document's text. */
    readonly details: { fix?: string; offset?: number } = {},
  ) {
    super(message);
  }
}
