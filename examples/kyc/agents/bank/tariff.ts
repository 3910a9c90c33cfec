import { TaskError } from 'muster-bus';

interface Rule {
  taxPercent: number;
  taxFreeCents: number;
  feeCents: Record<string, number>;
  /** What a bank on the way takes. */
  correspondentCents?: number;
}

export interface Rules {
  version: string;
  quoteSeconds: number;
  countries: Record<string, Rule>;
}

export interface Charges {
  taxCents: number;
  feeCents: Record<string, number>;
}

export function chargesFor({ version, countries }: Rules, country: string, cents: number): Charges {
  const rule = countries[country];
  if (!rule)
    throw new TaskError(`${version} has no rule for ${country}.`, { code: 'no-rule', retryable: false });
  const taxedCents = Math.max(0, cents - rule.taxFreeCents);
  return { taxCents: Math.round((taxedCents * rule.taxPercent) / 100), feeCents: rule.feeCents };
}

export const totalOf = (cents: number, { taxCents, feeCents }: Charges): number =>
  Object.values(feeCents).reduce((sum, fee) => sum + fee, cents + taxCents);
