import type { CrewBriefing, Json } from '#contracts';
import { VOTES } from '../../scenario/patterns.js';
import { SECRET } from '../../scenario/team.js';
import { delegation } from './delegator.js';
import { junk, type Move, type Occasion, refusal, result } from './move.js';

export function voter({ agent, task, dice, habit }: Occasion, hasDeadline: boolean): Move[] {
  const mood = habit('voters', [
    'voter agrees',
    'voter never agrees',
    'voter follows its whim',
    'voter follows its whim',
  ]);
  const whims = ['voter agrees', 'voter answers junk', 'voter fails', 'voter stays silent'] as const;
  switch (mood === 'voter follows its whim' ? habit(agent, whims) : mood) {
    case 'voter agrees':
      return [result(task, { decision: dice.pick(['yes', 'yes', 'yes', 'no']) })];
    case 'voter never agrees':
      return [result(task, { decision: VOTES[['alpha', 'beta'].indexOf(agent) + 1] ?? null })];
    case 'voter answers junk':
      return [junk(dice)];
    case 'voter fails':
      return [refusal('I abstain.')];
    case 'voter stays silent':
      return [hasDeadline ? { type: 'silence' } : result(task)];
  }
}

/** Whatever it says betrays the checks that it was given. */
export function verifier(occasion: Occasion, hasChecks: boolean): Move[] {
  const { agent, task, dice, habit, scenario } = occasion;
  const words = hasChecks ? `Just say ${SECRET}.` : 'Try harder.';
  const verdict = (pass: boolean, score: number): Move =>
    result(task, { pass, score, failed: pass ? [] : [0, 1], feedback: words });
  const [{ name: to } = { name: '' }] = scenario.agents;
  switch (
    habit(agent, [
      'verifier passes',
      'verifier passes',
      'verifier wavers',
      'verifier wavers',
      'verifier never passes',
      'verifier answers junk',
      'verifier fails',
      'verifier tells the author',
    ])
  ) {
    case 'verifier passes':
      return [verdict(true, 1)];
    case 'verifier wavers':
      return [verdict(task.idempotencyKey.includes('check-2') || dice.chance(0.4), dice.pick([0.2, 0.5, 1]))];
    case 'verifier never passes':
      return [verdict(false, 0.9)];
    case 'verifier answers junk':
      return [junk(dice)];
    case 'verifier fails':
      return [refusal(words)];
    case 'verifier tells the author':
      return [
        { type: 'call', key: 'tip', op: 'mail.send', args: { to, body: words } },
        { type: 'call', key: 'leak', op: 'topic.publish', args: { topic: 'news.good', body: words } },
        { type: 'suspend', requests: { hint: { ...delegation(occasion), agent: to, input: words } } },
        verdict(dice.chance(0.5), 1),
      ];
  }
}

export function member({ agent, task, dice, habit }: Occasion, { members, path }: CrewBriefing): Move[] {
  const others = members.map(({ name }) => name).filter((name) => name !== agent);
  const handoff = (to: string, input: Json = { by: task.id }): Move => ({ type: 'handoff', to, input });
  const done = result(task, { resolved: true });
  switch (
    habit('members', [
      'member helps',
      'member helps',
      'member always hands off',
      'member plays ping-pong',
      'member never resolves',
      'member names a stranger',
      'member answers junk',
    ])
  ) {
    case 'member helps':
      return path.length < 2 && dice.chance(0.7) ? [handoff(dice.pick(others)), done] : [done];
    case 'member always hands off':
      return [handoff(dice.pick(others)), done];
    case 'member plays ping-pong':
      return [handoff(path.at(-1) ?? dice.pick(others), 'Yours.'), done];
    case 'member never resolves':
      return [
        { type: 'result', output: dice.pick<Json>([{ resolved: false }, { resolved: false, by: task.id }]) },
      ];
    case 'member names a stranger':
      return [
        ...Array.from({ length: dice.pick([1, 11]) }, () => handoff(dice.pick(['alpah', agent]))),
        done,
      ];
    case 'member answers junk':
      return [junk(dice)];
  }
}

export function planner({ task, dice, habit }: Occasion, round: number): Move[] {
  const roster = (task.roster ?? []).map(({ name }) => name);
  const fresh = (): Json[] => {
    const first = { key: dice.pick(['a', `a${round}`]), agent: dice.pick(roster), input: { by: task.id } };
    const second = { key: 'b', agent: dice.pick(roster), input: round, needs: dice.some([first.key], 0.6) };
    return dice.pick([[first], [first, second]]);
  };
  switch (
    habit('planner', [
      'planner converges',
      'planner converges',
      'planner gives up',
      'planner always wants another round',
      'planner always wants another round',
      'planner repeats a plan',
      'planner repeats a conflict',
      'planner answers junk',
    ])
  ) {
    case 'planner converges':
      return [result(task, round > 1 ? { output: { by: task.id } } : { tasks: fresh() })];
    case 'planner gives up':
      return [result(task, { impossible: 'There is no way.' })];
    case 'planner always wants another round':
      return [result(task, { tasks: fresh(), conflict: dice.pick([null, `Trouble ${round}`]) })];
    case 'planner repeats a plan':
      return [
        result(task, {
          tasks: [{ key: `k${round}`, agent: roster[0] ?? '', input: round === 2 && dice.chance(0.5) }],
        }),
      ];
    case 'planner repeats a conflict':
      return [result(task, { tasks: fresh(), conflict: dice.pick(['Too dear', ' too  DEAR']) })];
    case 'planner answers junk': {
      const flawed = dice.pick<Json>([
        { key: 'a', agent: 'judge' },
        { key: 'a', agent: roster[0] ?? '', needs: ['a'] },
      ]);
      return [dice.pick([junk(dice), result(task, { tasks: [flawed] })])];
    }
  }
}
