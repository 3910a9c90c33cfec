import { type Authority, TaskError } from 'muster-bus';
import type { Bank, Customer } from '../agents/bank/bank.js';
import { chargesFor } from '../agents/bank/tariff.js';
import { isSameName, lookUp } from './names.js';
import type { RunRequest, RunResponse } from './serve.js';

interface Transfer {
  customer: Customer;
  payee: string;
  country: string;
  cents: number;
}

const GRANT = 'customers:read';

export class Checker {
  constructor(private readonly bank: Bank) {}

  run({ agent, inputJson, task }: RunRequest): RunResponse {
    this.bank.countCall(agent, task.run);
    const { authority } = JSON.parse(task.briefingJson) as { authority: Authority };
    if (authority.grants?.includes(GRANT) === false) {
      const message = `${authority.chain.join(' > ')} lacks ${GRANT}.`;
      throw new TaskError(message, { code: 'not-authorized', retryable: false });
    }
    return this.screen(JSON.parse(inputJson) as Transfer);
  }

  private screen({ customer, payee, country, cents }: Transfer): RunResponse {
    const onFile = this.bank.customer(customer.id);
    const isKnown = onFile.passport === customer.passport && isSameName(onFile.name, customer.name);
    const { version, names, clearanceSeconds } = this.bank.sanctions();
    const { isListed, confidence } = lookUp(payee, names);
    const findings = [!isKnown && 'identity-mismatch', isListed && 'sanctioned-payee'].filter(Boolean);
    const rules = this.bank.rules();
    const { taxCents, feeCents } = chargesFor(rules, country, cents);
    const correspondent = rules.countries[country]?.correspondentCents;
    return {
      outputJson: JSON.stringify({ findings, taxCents, feeCents: { ...feeCents, correspondent } }),
      confidenceScore: confidence,
      sourceVersion: `${rules.version}+${version}`,
      expirationTimestamp: { seconds: Math.ceil(Date.now() / 1000) + clearanceSeconds },
      worldModel: { sources: { tariff: rules.version, sanctions: version } },
    };
  }
}
