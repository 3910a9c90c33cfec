import { Desk, RUN } from '../engine.fixture.js';
import { POLICY_LOG } from '../logs.js';
import { Recollection } from './recollection.js';

it('recalls what agents had answered and believed before the freeze, and nothing after it', () => {
  const desk = Desk.running('steps: { one: { agent: a }, two: { agent: b } }', 'in');
  const [early, late] = [desk.task('one'), desk.task('two')];
  const worldModel = { rules: 'r1', sources: { tax: '2030' } };
  for (const task of [early, late]) task.ack();
  early.reply({ type: 'result', output: 'out', worldModel });
  const [imposed] = desk.send(
    { type: 'freeze', scope: 'agent', target: 'c', reason: 'Look.' },
    POLICY_LOG,
  ).events;
  late.reply({ type: 'result', output: 'late', worldModel });

  const recollection = new Recollection(RUN, imposed!.data as any);
  expect(desk.log().events.every((event) => recollection.hear(event))).toBe(false);
  const { run, rounds, worldModels } = recollection.evidence(recollection.run!, 'default');
  expect([run.state, desk.view.state, worldModels]).toEqual(['working', 'completed', { a: worldModel }]);
  expect(rounds).toMatchObject([
    { agent: 'a', input: 'in', output: 'out', worldModel },
    { agent: 'b', input: 'in', output: undefined, worldModel: undefined },
  ]);
});

it("keeps a run's deviations", () => {
  const desk = Desk.running('steps: { fine: { review: { actual: 1 } }, wrong: { review: { actual: 1 } } }');
  desk.review('approve');
  desk.review('correct', { output: 2, reason: 'The fee.' });
  const recollection = new Recollection(RUN, { id: 0, hlc: desk.log().events.at(-1).hlc });
  for (const event of desk.log().events) recollection.hear(event);
  expect(recollection.evidence(recollection.run!, 'default').deviations).toMatchObject([
    { node: 'wrong', data: { verdict: 'correct', reason: 'The fee.' } },
  ]);
});
