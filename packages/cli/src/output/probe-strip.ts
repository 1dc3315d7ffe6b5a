import type { ProbeResult } from '@podwright/contracts';
import { toned, type Line, type Span } from './screen';

export type Mark = Pick<ProbeResult, 'status'> & { counted: boolean };

const MARKS: Record<ProbeResult['status'], Span> = {
  success: toned('green', '●'),
  warning: toned('yellow', '◐'),
  failure: toned('red', '✗'),
  error: toned('yellow', '?'),
};

/** One character for each attempt, oldest first. Their shapes differ, so the strip reads without colour too. */
export function drawStrip(marks: Mark[]): Line {
  return marks.map(({ status, counted }) => (counted ? MARKS[status] : toned('dim', '·')));
}
