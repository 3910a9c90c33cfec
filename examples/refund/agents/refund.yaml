kind: Agent
name: refunder
description: Pays a refund, and says that it did.
roster: [accounts]
---
kind: Workflow
name: refund
description: Decides on a refund by a vote, pays it, and believes that only once the ledger shows it.
ttl: 2m
input:
  type: object
  required: [order, reason]
  properties:
    order: { type: string }
    reason: { enum: [damaged, unwanted] }
steps:
  order:
    agent: orders
    input: ${{ input.order }}

  decide:
    vote:
      agents: [returns, risk, finance]
      by: decision
      majority: 0.66
      deadline: 30s
      veto: { finance: veto }
    input: { order: '${{ steps.order.output }}', reason: '${{ input.reason }}' }

  # The seam. No agent works out the amount, and the refunder gets these three fields and nothing else.
  terms:
    when: ${{ steps.decide.output.decision == 'approve' }}
    script:
      order: ${{ steps.order.output.id }}
      customer: ${{ steps.order.output.customer }}
      cents: "${{ steps.order.output.priceCents + (input.reason == 'damaged' ? steps.order.output.shippingCents : 0) }}"

  pay:
    agent: refunder
    input: ${{ steps.terms.output }}
    verify:
      objective: Refund order ${{ input.order }}.
      # Only the receipt's number is the author's word. What it must be for comes from the terms.
      artefact:
        receipt: ${{ output.receipt }}
        order: ${{ steps.terms.output.order }}
        cents: ${{ steps.terms.output.cents }}
      verifiers: [ledger-check]
      maxRounds: 3
output:
  decision: ${{ steps.decide.output.decision }}
  votes: ${{ steps.decide.output.votes }}
  refund: ${{ steps.pay.output }}
