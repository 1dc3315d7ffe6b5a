import { PodwrightError, type Quantity } from '@podwright/contracts';

const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/;
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/**
 * The value of a quantity, in units of `10 ** scale`: `parseQuantity('0.5', -3)` is 500 millicores. It is not rounded.
 * Throws `invalid-argument` for anything that is not a quantity.
 */
export function parseQuantity(quantity: Quantity, scale: number = 0): number {
  const [, digits, exponent, binary, decimal] = QUANTITY.exec(String(quantity).trim()) ?? [];
  // Shifting the exponent in the text keeps 0.1 cores at exactly 100 millicores.
  const power = Number(exponent ?? DECIMAL_EXPONENTS[decimal ?? ''] ?? 0) - scale;
  const value = Number(`${digits}e${power}`) * (binary ? 1024 ** ('KMGTPE'.indexOf(binary) + 1) : 1);
  if (Number.isFinite(value)) return value;
  throw new PodwrightError(
    'invalid-argument',
    `${JSON.stringify(quantity)} is not a quantity, such as 250m, 0.5 or 128Mi`,
  );
}
