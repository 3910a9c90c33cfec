kind: Agent
name: assistant
description: Quotes the tax and the fees for a transfer.
serves: [transfer.quote@1]
identity: true
# It has no way to move money, by itself or through another.
grants: []
mayHandOffTo: []
mayWriteTo: []
---
kind: Agent
name: compliance
description: Checks who the customer is, screens the payee, and says what tax is due.
serves: [transfer.screen@1]
transport: grpc
identity: true
grants: [customers:read]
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
  pay:
    agent: payments
    when: ${{ size(steps.screen.output.findings) == 0 }}
    critical: true
    input:
      customer: ${{ input.customer.id }}
      iban: ${{ input.payee.iban }}
      cents: ${{ input.cents }}
      quote: ${{ steps.quote.output }}
      taxDueCents: ${{ steps.screen.output.taxCents }}
output:
  findings: ${{ steps.screen.output.findings }}
  payment: ${{ steps.pay.output }}
