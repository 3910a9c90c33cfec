kind: Workflow
name: helpdesk
description: Has each question in a ticket answered by the desk that knows.
ttl: 2m
input:
  type: object
  required: [account, text]
  properties:
    account: { type: string }
    text: { type: string }
steps:
  help:
    crew:
      # Members choose whom to hand off to by these descriptions.
      members:
        - { agent: general, description: Opens tickets and writes replies. }
        - { agent: sales, description: 'Prices, quotes, seats, plans, upgrades.' }
        - { agent: billing, description: 'Invoices, charges, cards, payments.' }
        - { agent: legal, description: 'Contracts, notice, liability, privacy, personal data.' }
      root: general
      maxHops: 12
      # Only general writes a reply, so control returns to it when another member finishes.
      exit: ${{ has(output.reply) }}
      knowledge: { account: '${{ input.account }}' }
output: ${{ steps.help.output }}
