kind: Workflow
name: trip
description: Plans a business trip that keeps to the travel policy and the budget.
ttl: 2m
input:
  type: object
  required: [from, to, nights, budget]
  properties:
    from: { type: string }
    to: { type: string }
    nights: { type: integer, minimum: 1 }
    budget: { type: number }
steps:
  plan:
    cycle:
      planner: trip-planner
      roster: [flights, hotels, policy, budget]
      maxRounds: 6
output: ${{ steps.plan.output }}
