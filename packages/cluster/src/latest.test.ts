import { expect, it } from 'vitest';
import { createLatest } from './latest';

const at = (version: number) => ({ metadata: { name: 'a', uid: '1', resourceVersion: String(version) } });

it('keeps an answer that is ahead of the watch, or of a list', () => {
  const latest = createLatest();
  latest.answered('a', at(10));
  latest.watched('a', at(9), 'put');
  latest.listed(new Map(), '9');
  expect(latest.get('a')).toEqual(at(10));
});

it('does not let a late answer undo a change or a deletion', () => {
  const latest = createLatest();
  latest.watched('a', at(10), 'put');
  latest.answered('a', at(9));
  expect(latest.get('a')).toEqual(at(10));
  latest.watched('a', at(12), 'deleted');
  latest.answered('a', at(11));
  expect(latest.get('a')).toBeUndefined();
});

it('believes a list that goes back, as after etcd was restored', () => {
  const latest = createLatest();
  latest.watched('a', at(10), 'put');
  latest.listed(new Map([['a', at(3)]]), '4');
  expect(latest.get('a')).toEqual(at(3));
});

it('does not let the watch bring back what an answer showed to be gone', () => {
  const latest = createLatest();
  latest.watched('a', at(10), 'put');
  latest.lost('a', at(10));
  latest.watched('a', at(11), 'put');
  expect(latest.get('a')).toBeUndefined();
});
