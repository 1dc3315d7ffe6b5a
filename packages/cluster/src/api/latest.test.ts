import { expect, it } from 'vitest';
import { createLatest } from './latest';

const at = (version: number) => ({ metadata: { name: 'a', uid: '1', resourceVersion: String(version) } });

it('keeps an answer that is ahead of the watch, or of a list', () => {
  const latest = createLatest();
  latest.answered('a', at(10));
  latest.watched('a', '9', at(9));
  latest.listed(new Map(), '9');
  expect(latest.get('a')).toEqual(at(10));
});

it('does not let a late answer undo a change or a deletion', () => {
  const latest = createLatest();
  latest.watched('a', '10', at(10));
  latest.answered('a', at(9));
  expect(latest.get('a')).toEqual(at(10));
  latest.watched('a', '12');
  latest.answered('a', at(11));
  expect(latest.get('a')).toBeUndefined();
});

it('believes a list that goes back, as after etcd was restored', () => {
  const latest = createLatest();
  latest.watched('a', '10', at(10));
  latest.listed(new Map([['a', at(3)]]), '4');
  expect(latest.get('a')).toEqual(at(3));
});
