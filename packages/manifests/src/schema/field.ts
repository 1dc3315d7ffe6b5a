import type { Diagnostic, DiagnosticCode, Location, Path } from '../diagnostic';

/** The document that fields belong to. */
export interface Origin {
  errors: number;
  report: (diagnostic: Diagnostic) => void;
  /** The first `objectDepth` steps of the path lead to the object, and are left out of the field's name. */
  locate(path: Path, objectDepth: number): Location;
  written(path: Path): string | undefined;
}

/** A place in a document, at which faults are reported. */
export class Field {
  constructor(
    private readonly origin: Origin,
    private readonly path: Path = [],
    private readonly objectDepth: number = 0,
    /** The places that have an error. A second one there would only follow from the first. */
    private readonly faulted: Set<string> = new Set(),
  ) {}

  at(...keys: Path): Field {
    return new Field(this.origin, [...this.path, ...keys], this.objectDepth, this.faulted);
  }

  /** The same place as the root of an object, for an item of a List. */
  asRoot(): Field {
    return new Field(this.origin, this.path, this.path.length, this.faulted);
  }

  /** The same place, where nothing is reported. */
  muted(): Field {
    return this.reportingTo(() => {});
  }

  /** The same place, where faults go to `report` and do not count as the document's. */
  reportingTo(report: Origin['report']): Field {
    return new Field({ ...this.origin, report }, this.path, this.objectDepth);
  }

  get location(): Location {
    return this.origin.locate(this.path, this.objectDepth);
  }

  /** The text of a scalar that YAML took for a number or a boolean. */
  get written(): string | undefined {
    return this.origin.written(this.path);
  }

  /** How many the whole document has so far. */
  get errors(): number {
    return this.origin.errors;
  }

  get isFaulty(): boolean {
    return this.faulted.size > 0 && this.faulted.has(JSON.stringify(this.path));
  }

  error(code: DiagnosticCode, message: string, fix?: string): undefined {
    if (this.isFaulty) return;
    this.faulted.add(JSON.stringify(this.path));
    this.origin.errors++;
    this.origin.report({ ...this.location, severity: 'error', code, message, fix });
  }

  invalid(message: string, fix?: string): undefined {
    this.error('invalid-value', message, fix);
  }

  forbid(message: string, fix: string = 'Remove it.'): undefined {
    this.error('forbidden', message, fix);
  }

  missing(fix: string = 'Add it.'): undefined {
    this.error('required', 'is required', fix);
  }

  warn(code: DiagnosticCode, message: string, fix: string): void {
    this.origin.report({ ...this.location, severity: 'warning', code, message, fix });
  }
}

/** A value of the user's, for a message. */
export function quote(value: string | number): string {
  return JSON.stringify(typeof value === 'string' && value.length > 80 ? `${value.slice(0, 79)}…` : value);
}
