import { Registry } from 'prom-client';
import { systemClock } from '#clock';
import { formatTime } from '#contracts';
import { Desk, RUN } from '../../../../libs/engine/src/engine.fixture.js';
import { metric } from '../../../../test/support/api.js';
import { coordinatorMetrics } from './coordinator-metrics.js';

test('breaches, redone steps, denials and each type of request are counted', async () => {
  const desk = new Desk(`
- { kind: Contract, name: quote, version: 1.0.0, output: { type: number }, declaration: { required: true } }
- { kind: Agent, name: a, serves: [quote@1] }
- { kind: Agent, name: b, grants: [refund], roster: [c], advisor: d }
- kind: Workflow
  name: w
  grants: []
  steps:
    quote: { agent: a, retry: { backoff: 1ms } }
    pause: { wait: { for: 1m }, needs: [quote] }
    use: { agent: b, input: "\${{ steps.quote.output }}", needs: [pause] }`);
  const registry = new Registry();
  const metrics = coordinatorMetrics(registry, systemClock);
  const send = desk.send.bind(desk);
  desk.send = (command) => {
    const decision = send(command);
    metrics.committed!('n', RUN, decision.events, desk.run);
    return decision;
  };
  const quote = (output: unknown) => {
    const declaration = {
      confidenceScore: 1,
      sourceVersion: '1',
      expirationTimestamp: formatTime(desk.now + 1000),
    };
    desk.task('quote').reply({ type: 'result', output, declaration });
  };

  desk.start();
  quote('no number');
  if (desk.openTasks.length === 0) desk.skip();
  quote(1);
  desk.skip();
  quote(2);
  desk.task('use').suspend({ never: { type: 'authorize', grant: 'close' } });
  const brief = { objective: '.', outputFormat: '.', tools: [], sources: [], boundaries: [], callBudget: 1 };
  desk.task('use').suspend({
    delegate: { type: 'delegate', agent: 'c', ...brief },
    consult: { type: 'consult', question: '?' },
    authorize: { type: 'authorize', grant: 'refund' },
  });

  const text = await registry.metrics();
  expect(metric(text, 'muster_contract_breaches_total', { agent: 'a' })).toBe(1);
  expect(metric(text, 'muster_steps_redone_total', { workflow: 'w' })).toBe(2);
  expect(metric(text, 'muster_access_denials_total', { action: 'authorize' })).toBe(1);
  for (const type of ['delegate', 'consult', 'authorize'])
    expect(metric(text, 'muster_task_requests_total', { agent: 'b', type })).toBe(1);
  expect(metric(text, 'muster_reviews_opened_total', { reason: 'auth-required' })).toBe(1);
});
