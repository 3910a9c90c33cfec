# What a fixture is recorded with. Whatever waits for a time waits ten minutes, which the upgrade outlasts.
- { kind: Namespace, name: $NAMESPACE, maxOpenRunsPerKey: 100 }
- { kind: RateLimit, name: provider, tasksPerMinute: 1 }
- { kind: Boundary, name: risky, agents: [tripped] }
- { kind: Schedule, name: nightly, cron: '@daily', agent: echo, input: tick }
- { kind: Subscription, name: news, topic: orders.#, agent: reader }
- { kind: Subscription, name: shipping, topic: orders.paid, workflow: shipping }
- { kind: Contract, name: text.sort, version: 1.0.0, output: { type: string } }
- kind: Route
  name: sorting
  contract: text.sort@1
  weights: { sorter: 100 }
  shadow: { agent: next-sorter }
  trial: { baseline: sorter, candidate: next-sorter, sampleSize: 3 }

- { kind: Agent, name: echo }
- { kind: Agent, name: absent }
- { kind: Agent, name: narrow, ceiling: 2, ceilingPerKey: 1 }
- { kind: Agent, name: paced, rate: provider }
- { kind: Agent, name: unacked, handshake: false, timeout: 10m, retry: { backoff: 1ms } }
- { kind: Agent, name: benched }
- { kind: Agent, name: by-hand, lease: 2h, timeout: 2h }
- { kind: Agent, name: stalls, timeout: 10m, breaker: false, retry: { backoff: 1ms } }
- { kind: Agent, name: lapses, lease: 2s, breaker: false, retry: { attempts: 10, backoff: 1ms } }
- { kind: Agent, name: flaky, retry: { backoff: 10m, maxBackoff: 10m } }
- { kind: Agent, name: rationed, retriesPerMinute: 1, breaker: false, retry: { attempts: 9, backoff: 1ms } }
- { kind: Agent, name: tripped, breaker: { failures: 1, cooldown: 10m }, retry: { backoff: 1ms } }
- { kind: Agent, name: broken, breaker: false, retry: { attempts: 1 } }
- { kind: Agent, name: lead, roster: [absent] }
- { kind: Agent, name: asker }
- { kind: Agent, name: writer }
- { kind: Agent, name: reader, mailbox: true }
- { kind: Agent, name: tutor, timeout: 10m, retry: { backoff: 1ms } }
- { kind: Agent, name: scribe, retrospective: true }
- { kind: Agent, name: filer }
- { kind: Agent, name: planner }
- { kind: Agent, name: judge }
- { kind: Agent, name: greeter }
- { kind: Agent, name: sorter, serves: [text.sort@1], timeout: 10m, retry: { backoff: 1ms } }
- { kind: Agent, name: next-sorter, serves: [text.sort@1], timeout: 10m, retry: { backoff: 1ms } }

- { kind: Workflow, name: shipping, steps: { it: { agent: echo } } }
- { kind: Workflow, name: marked, sensitive: all, steps: { it: { script: 1 } }, output: '${{ input }}' }
- { kind: Workflow, name: timer, steps: { it: { wait: { for: 10m } } } }
- { kind: Workflow, name: review, steps: { it: { review: { actual: '${{ input }}' } } } }
- { kind: Workflow, name: critical, steps: { it: { agent: echo, critical: true } } }
- { kind: Workflow, name: child, steps: { it: { workflow: pair } } }
- { kind: Workflow, name: routed, steps: { it: { contract: text.sort@1 } } }
- { kind: Workflow, name: for-each, steps: { it: { agent: absent, forEach: [a, b], input: '${{ item }}' } } }
- { kind: Workflow, name: fallback, steps: { it: { agent: broken, fallback: { agent: absent } } } }
- { kind: Workflow, name: escalation, steps: { it: { agent: broken, onFailure: escalate } } }
- { kind: Workflow, name: vote, steps: { it: { vote: { agents: [echo, absent] } } } }
- { kind: Workflow, name: crew, steps: { it: { crew: { members: [greeter, absent] } } } }
- { kind: Workflow, name: cycle, steps: { it: { cycle: { planner: planner, roster: [absent] } } } }
- kind: Workflow
  name: pair
  steps:
    first: { agent: echo }
    second: { agent: absent, input: '${{ steps.first.output }}' }
    sum: { script: '${{ steps.first.output }} and ${{ steps.second.output }}' }
  output: ${{ steps.sum.output }}
- kind: Workflow
  name: signals
  steps:
    awaited: { wait: { signal: awaited } }
    early: { wait: { signal: early }, needs: [awaited] }
- kind: Workflow
  name: loop
  steps:
    it:
      loop:
        steps: { inner: { agent: absent, input: '${{ pass }}' } }
        until: ${{ pass == 2 }}
        max: 3
- kind: Workflow
  name: verify
  steps:
    it:
      agent: echo
      verify: { objective: Repeat it., artefact: '${{ output }}', verifiers: [judge], checks: [It is whole.] }
- kind: Workflow
  name: compensation
  steps:
    book: { agent: echo, compensate: { agent: absent } }
    pay: { agent: broken, needs: [book] }
- kind: Workflow
  name: private
  sensitive: [input.passport]
  subject: ${{ input.customer }}
  steps:
    first: { agent: echo }
    pause: { wait: { for: '${{ input.pause }}' }, needs: [first] }
    second: { agent: echo, input: '${{ steps.first.output }}', needs: [pause] }
  output: ${{ steps.second.output }}
