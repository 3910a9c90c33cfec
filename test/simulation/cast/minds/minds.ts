import { isObject, type TaskMessage } from '#contracts';
import type { Scenario } from '../../scenario/scenario.js';
import { ECHO, SECRET, type Team, type Theme } from '../../scenario/team.js';
import type { World } from '../../world.js';
import { correspondent, publication } from './correspondent.js';
import { delegator } from './delegator.js';
import { type Habit, type Move, type Occasion, result } from './move.js';
import { quoted } from './quoter.js';
import { member, planner, verifier, voter } from './roles.js';
import { scribe } from './scribe.js';

/** Delegation multiplies a run's tasks, so only so many tasks of one seed take it up. */
const MAX_DELEGATORS = 8;
const DELEGATING: Partial<Record<Theme, number>> = { delegation: 0.8, threads: 0.25, verify: 0.2 };

/**
 * What the agents mean to do, whichever host runs them. Unlike a misdeed, a habit outlasts the storm:
 * an agent that never cooperates is stopped by its pattern's bound, or by nothing.
 */
export class Minds {
  private readonly habits = new Map<string, Habit>();
  private readonly delegates = new Map<string, boolean>();
  private readonly decks = new Map<string, Habit[]>();
  private delegators = 0;

  constructor(
    private readonly world: World,
    private readonly scenario: Scenario,
  ) {}

  /** The last move ends the attempt, if none before it has. */
  movesFor(agent: string, task: TaskMessage): Move[] {
    const { world, scenario } = this;
    const { dice } = world;
    if (!scenario.team) return [result(task)];
    const habit = <One extends Habit>(who: string, among: readonly One[]): One => {
      const key = `${task.run} ${task.step} ${who}`;
      const one = (this.habits.get(key) as One | undefined) ?? this.deal(among);
      this.habits.set(key, one);
      world.count('habit', one);
      return one;
    };
    const occasion: Occasion = { agent, task, dice, scenario, habit };
    const moves = this.play(occasion, scenario.team);
    return task.contract ? moves.map((move) => quoted(occasion, move, world.clock.now())) : moves;
  }

  private play(occasion: Occasion, { hasBoards, theme }: Team): Move[] {
    const { task, dice } = occasion;
    const { checks, motion, goal, round } = isObject(task.input) ? task.input : {};
    if (Array.isArray(checks)) return [...scribe(occasion, SECRET), ...verifier(occasion, checks.length > 0)];
    if (task.step === ECHO) return [publication(occasion, ECHO), result(task)];
    const before = [
      ...scribe(occasion, task.step),
      ...(hasBoards && dice.chance(task.mail || theme === 'mail' ? 0.9 : 0.2) ? correspondent(occasion) : []),
      ...(this.isDelegator(task, theme) ? delegator(occasion) : []),
    ];
    if (task.crew) return [...before, ...member(occasion, task.crew)];
    // A vote's fallback gets the same input, and has no deadline that would end its silence.
    const hasDeadline = motion === 'timed' && task.idempotencyKey.includes('/by-');
    if (motion) return [...before, ...voter(occasion, hasDeadline)];
    if (goal !== undefined) return [...before, ...planner(occasion, Number(round))];
    return [...before, result(task)];
  }

  /** As from a deck of cards, so that one seed shows many. */
  private deal<One extends Habit>(among: readonly One[]): One {
    const left = this.decks.get(among.join()) ?? [];
    const deck = left.length > 0 ? left : [...among];
    this.decks.set(among.join(), deck);
    return deck.splice(this.world.dice.between(0, deck.length - 1), 1)[0] as One;
  }

  private isDelegator({ idempotencyKey: key, brief }: TaskMessage, theme: Theme): boolean {
    const known = this.delegates.get(key);
    if (known !== undefined) return known;
    const likelihood = brief ? 0.6 : (DELEGATING[theme] ?? 0.05);
    const isOne = this.delegators < MAX_DELEGATORS && this.world.dice.chance(likelihood);
    if (isOne) this.delegators += 1;
    this.delegates.set(key, isOne);
    return isOne;
  }
}
