/** A number as its shortest decimal form has it: `digits` times ten to the `exponent`. */
function decimalOf(value: number): { digits: bigint; exponent: number } {
  const [mantissa = '', exponent = ''] = value.toExponential().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
}

/** Exact for decimals, where a division in binary would say that 19.99 is no multiple of 0.01. */
export function isMultiple(value: number, step: number): boolean {
  if (Number.isSafeInteger(value) && Number.isSafeInteger(step)) return value % step === 0;
  const [dividend, divisor] = [decimalOf(value), decimalOf(step)];
  const shift = dividend.exponent - divisor.exponent;
  const scale = 10n ** BigInt(Math.abs(shift));
  return shift >= 0
    ? (dividend.digits * scale) % divisor.digits === 0n
    : dividend.digits % (divisor.digits * scale) === 0n;
}
