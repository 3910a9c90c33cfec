import { type CycleReport, tasksAhead } from './review-kinds.js';

it("tells a cycle's plan that has been carried out from one that has not, though they share a key", () => {
  const tasks = [{ key: 'dig', agent: 'digger', input: null, needs: [] }];
  const stoppedAfter = (round: number): CycleReport => ({
    goal: null,
    round: 2,
    tasks,
    conflicts: [],
    results: [{ key: 'dig', agent: 'digger', task: `plan/round-${round}/@dig`, output: 1 }],
    tokens: 0,
  });
  expect([1, 2].map((round) => tasksAhead(stoppedAfter(round)))).toEqual([tasks, []]);
});
