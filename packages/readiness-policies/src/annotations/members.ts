import type { Container, Pod } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { invalid, quote, suggestion } from './checks';

/** The containers that readiness is about, by name: sidecars and regular ones. */
export type Members = ReadonlyMap<string, Container>;

export function membersOf(pod: Pod): Members {
  const members = containersOf(pod).filter(({ role }) => role === 'sidecar' || role === 'regular');
  return new Map(members.map(({ container }) => [container.name, container]));
}

export function member(members: Members, name: string): Container {
  const found = members.get(name);
  if (found) return found;
  throw invalid(
    '',
    `the pod has no container or sidecar named ${quote(name)}. ${suggestion(name, [...members.keys()])}`,
  );
}
