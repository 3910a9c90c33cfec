kind: Contract
name: hop
version: 1.0.0
input: &payload
  type: object
  required: [id, hops, text]
  properties: { id: { type: integer }, hops: { type: integer, minimum: 0 }, text: { type: string } }
output: *payload
---
kind: Agent
name: step
serves: [hop@1]
---
kind: Agent
name: slow
serves: [hop@1]
ceiling: 10000
---
kind: Workflow
name: chain
input:
  type: object
  required: [id, hops, text]
  additionalProperties: false
  properties: { id: { type: integer }, hops: { type: integer, minimum: 0 }, text: { type: string } }
steps:
  first: { agent: step }
  second: { agent: step, input: '${{ steps.first.output }}' }
  third: { agent: step, input: '${{ steps.second.output }}' }
  fourth: { agent: step, input: '${{ steps.third.output }}' }
  fifth: { agent: step, input: '${{ steps.fourth.output }}' }
output: ${{ steps.fifth.output }}
---
kind: Workflow
name: fan-out-step
input: { type: array, items: { type: object, required: [id, hops, text] } }
steps:
  each: { agent: step, forEach: '${{ input }}', input: '${{ item }}', concurrency: 1000 }
output: ${{ steps.each.output }}
---
kind: Workflow
name: fan-out-slow
input: { type: array, items: { type: object, required: [id, hops, text] } }
steps:
  each: { agent: slow, forEach: '${{ input }}', input: '${{ item }}', concurrency: 1000 }
output: ${{ steps.each.output }}
---
kind: Workflow
name: timer
input: { type: string }
steps:
  pause: { wait: { for: '${{ input }}' } }
