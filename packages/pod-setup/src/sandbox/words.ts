import { PodwrightError } from '@podwright/contracts';

/** Gives the text back if it is one word of a hosts or resolver file: it can start no other word, line or comment. */
export function word(text: string, field: string): string {
  if (/^[!-~]+$/.test(text) && !/[#;]/.test(text)) return text;
  const fault = `${JSON.stringify(text)} must be one word of ASCII, with no '#' or ';'`;
  throw new PodwrightError('invalid-manifest', `${field}: ${fault}`);
}
