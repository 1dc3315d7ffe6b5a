import type { MetricFamily, MetricSample } from '@podwright/contracts';

export type Labels = Record<string, string>;

/** Something that has figures, such as a container. */
export interface Subject {
  labels: Labels;
  /** When they were measured, for a page that gives timestamps. */
  at?: number;
}

/** A name that ends in `_total` is a counter's. A subject for which `value` gives nothing has no sample. */
export type Definition<T> = [name: string, help: string, value: (subject: T) => number | undefined];

export function familiesOf<T extends Subject>(subjects: T[], definitions: Definition<T>[]): MetricFamily[] {
  const families = definitions.map(([name, help, valueOf]): MetricFamily => {
    const samples = subjects.flatMap((subject): MetricSample[] => {
      const value = valueOf(subject);
      return value === undefined ? [] : [{ labels: subject.labels, value, timestamp: subject.at }];
    });
    return { name, help, type: name.endsWith('_total') ? 'counter' : 'gauge', samples };
  });
  return families.filter(({ samples }) => samples.length > 0);
}

export const toSeconds = (value: number | undefined, perSecond: number): number | undefined =>
  value && value / perSecond;
