kind: Agent
name: assistant
description: Quotes the tax and the fees for a transfer.
serves: [transfer.quote@1]
identity: true
onDrift: reload
# It has no way to move money, by itself or through another.
grants: []
mayHandOffTo: []
mayWriteTo: []
---
kind: Agent
name: compliance
description: Checks who the customer is, screens the payee, and says what tax and fees are due.
serves: [transfer.screen@1]
transport: grpc
identity: true
grants: [customers:read]
---
kind: Agent
name: statements
description: Tells the customer what a transfer costs.
serves: [transfer.statement@1]
identity: true
grants: []
---
kind: Agent
name: payments
description: Moves the money.
serves: [transfer.pay@1]
identity: true
grants: [payments:write, payments:large]
---
kind: Workflow
name: transfer
description: Sends a customer's money abroad, once an officer has approved.
tier: high
submitters: ['token:teller', 'role:operator']
grants: [customers:read, payments:write, payments:large]
input:
  type: object
  required: [customer, payee, cents]
  properties:
    customer: { type: object, required: [id, name, passport] }
    payee: { type: object, required: [name, iban, country] }
    cents: { type: integer }
sensitive: [input.customer.name, input.customer.passport, input.payee.iban]
subject: ${{ input.customer.id }}
steps:
  quote:
    agent: assistant
    input:
      country: ${{ input.payee.country }}
      cents: ${{ input.cents }}
    retry: { attempts: 4, backoff: 50ms }
  screen:
    agent: compliance
    input:
      customer: ${{ input.customer }}
      payee: ${{ input.payee.name }}
      country: ${{ input.payee.country }}
      cents: ${{ input.cents }}
    timeout: 10s
    retry: { attempts: 4, backoff: 50ms }
  statement:
    agent: statements
    when: ${{ size(steps.screen.output.findings) == 0 }}
    input:
      cents: ${{ input.cents }}
      quote: ${{ steps.quote.output }}
  fees:
    needs: [statement]
    when: ${{ steps.quote.output.feeCents != steps.screen.output.feeCents }}
    review:
      expected:
        taxCents: ${{ steps.screen.output.taxCents }}
        feeCents: ${{ steps.screen.output.feeCents }}
      actual: ${{ steps.quote.output }}
  pay:
    agent: payments
    # `fees` is skipped when there is nothing to dispute.
    join: any
    when: ${{ size(steps.screen.output.findings) == 0 }}
    critical: true
    input:
      customer: ${{ input.customer.id }}
      iban: ${{ input.payee.iban }}
      cents: ${{ input.cents }}
      quote: '${{ steps.fees.output == null ? steps.quote.output : steps.fees.output }}'
      taxDueCents: ${{ steps.screen.output.taxCents }}
output:
  findings: ${{ steps.screen.output.findings }}
  statement: ${{ steps.statement.output }}
  payment: ${{ steps.pay.output }}
