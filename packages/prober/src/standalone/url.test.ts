import { expect, it } from 'vitest';
import { readInvocation } from '../command/flags';
import { parseUrl } from './url';

it.each([
  [' postgres://app:hunter2@db/shop\r\n', 'postgres://db/shop'],
  ['db:5432\r', 'db:5432'],
  ['file:ready \r\n', 'file:ready '],
  ['postgres://db/shop;password=hunter2', 'postgres://db/shop;password=…'],
])('reads %j as %j', (text, label) => {
  expect(parseUrl(text, 'target').label).toBe(label);
});

it.each([
  [['redis://:hunter2'], '"redis://:…" is not a valid URL'],
  [['postgres://app:hunter2/shop'], '"postgres://app:…" is not a valid URL'],
  [['http://app:hunt#er2@web'], 'as %2F %3F %23 and %40'],
  [['-t', 'redis://:hunter2@cache', ':80'], '"redis://cache" is not a duration'],
  [['-t', 'postgres://db?password=hunter2', ':80'], 'is not a duration'],
])('refuses %j without its password', (argv, words) => {
  expect(() => readInvocation(argv)).toThrow(words);
  expect(() => readInvocation(argv)).not.toThrow('hunt');
});
