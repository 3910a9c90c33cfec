import { defineAgent, TaskError } from 'muster-bus';
import { MARKUP } from './browser.fixture.js';

export const AGENTS = [
  defineAgent({
    name: 'quoter',
    build: 'b41',
    worldModel: () => ({ rules: MARKUP, sources: { tariff: '2030.1' } }),
    async run(_input, task) {
      for (let times = 0; times < 3; times++) await task.tool('look-up', { country: 'BR' }, () => 12);
      return { cents: 12 };
    },
  }),
  defineAgent({ name: 'biller', run: (input) => input }),
  defineAgent({
    name: 'flaky',
    async run(_input, task) {
      await task.tool(MARKUP, {}, () => null);
      throw new TaskError(MARKUP, { code: 'ledger-down' });
    },
  }),
  defineAgent({ name: 'sorter', concurrency: 8, run: () => ({ priority: 'unsure' }) }),
  defineAgent({ name: 'sorter-next', concurrency: 8, run: () => ({ priority: 'high' }) }),
];

/** `sorter` always breaks its contract, so its shadow wins. Nothing serves `absent`, so its trial never ends. */
export const DEFINITIONS = `
- { kind: Agent, name: quoter, description: '${MARKUP}', serves: [price.quote@1] }
- { kind: Agent, name: biller }
- { kind: Agent, name: flaky, breaker: { failures: 1, cooldown: 1h }, retry: { attempts: 1 } }
- { kind: Agent, name: sorter, serves: [ticket.sort@1], retry: { attempts: 1 } }
- { kind: Agent, name: sorter-next, serves: [ticket.sort@1] }
- { kind: Agent, name: absent, serves: [price.quote@1] }
- { kind: Boundary, name: ledger, agents: [flaky] }
- kind: Contract
  name: price.quote
  version: 1.2.0
  deprecated: { sunset: 2099-06-30, note: Use 1.10. }
  output: { type: object, required: [cents], properties: { cents: { type: integer } } }
- kind: Contract
  name: price.quote
  version: 1.10.0
  sensitive: [output.payer]
  output:
    type: object
    required: [cents]
    properties:
      cents: { type: integer, minimum: 0 }
      payer: { type: string, description: '${MARKUP}' }
- kind: Contract
  name: ticket.sort
  version: 1.0.0
  output: { type: object, properties: { priority: { enum: [low, high] } } }
- kind: Route
  name: sorting
  contract: ticket.sort@1
  weights: { sorter: 1 }
  shadow: { agent: sorter-next }
  trial: { baseline: sorter, candidate: sorter-next, sampleSize: 8 }
- kind: Route
  name: quoting
  contract: price.quote@1
  weights: { quoter: 9, absent: 1 }
  trial: { baseline: quoter, candidate: absent, sampleSize: 400 }
- { kind: Workflow, name: sort, steps: { sort: { contract: ticket.sort@1 } } }
- { kind: Workflow, name: private, sensitive: [input.passport], steps: { keep: { agent: biller } } }
- kind: Workflow
  name: bill
  steps:
    quote: { agent: quoter }
    charge: { agent: biller, input: "\${{ steps.quote.output }}" }
`;
