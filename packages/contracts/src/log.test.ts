import { expect, it } from 'vitest';
import { printable } from './log';

it.each([
  ['naïve\t日本語 🙂', 'naïve\t日本語 🙂'],
  ['one\r\ntwo', 'one\\x0d\\ntwo'],
  ['\x1b[2J\x00\x7f\x9b', '\\x1b[2J\\x00\\x7f\\x9b'],
  ['\u202eabc\u2066', '\\u202eabc\\u2066'],
])('leaves text alone, and escapes what could drive a terminal (%#)', (text, shown) => {
  expect(printable(text)).toBe(shown);
});

it('lets no control character through but the tab', () => {
  const everything = String.fromCharCode(...Array.from({ length: 0x3000 }, (_, code) => code));
  expect(printable(everything).match(/[\p{Cc}\p{Zl}\p{Zp}]/gu)).toEqual(['\t']);
});
