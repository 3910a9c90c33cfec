import type { Dice } from '../dice.js';
import { crew, cycle, verification, vote } from './patterns.js';
import { CRITICAL, QUOTES, using } from './quotes.js';
import type { Team, Theme } from './team.js';

export type Document = Record<string, unknown>;

export const SIGNAL = 'proceed';
const MAX_LOOP_DEPTH = 1;
/** Most patterns fail here, and one that took its run down would cut the others short. */
const TEAM_ON_FAILURE = ['continue', 'continue', 'continue', 'continue', 'escalate'];

/** Writes random workflows. A run's input is `{ flag, items, tenant }`. */
export class WorkflowWriter {
  private steps = 0;
  private mayVerify = true;

  constructor(
    private readonly dice: Dice,
    private readonly agents: string[],
    private readonly team: Team | undefined,
  ) {}

  /** @param children The workflows that its steps may start. */
  workflow(name: string, children: string[], isChild: boolean): Document {
    const { dice } = this;
    // A child workflow that has verifiers of its own can't be verified by the same.
    this.mayVerify = !isChild || dice.chance(0.3);
    const budget = dice.pick([{ tokens: dice.between(50, 400) }, { costUsd: 0.03 }]);
    return {
      kind: 'Workflow',
      name,
      // Most keep the default of a day, which is too long to hide a hang.
      ttl: dice.maybe(0.1, dice.duration(4000, 15_000)),
      budget: dice.maybe(0.15, budget),
      priority: dice.maybe(0.2, dice.between(-2, 2)),
      steps: this.graph(
        this.team?.theme === 'contracts' ? dice.between(3, 5) : dice.between(1, this.team ? 3 : 4),
        children,
        0,
      ),
    };
  }

  /** @param outer The steps around a loop that those within it can see. */
  private graph(size: number, children: string[], depth: number, outer: string[] = []): Document {
    const steps: Document = {};
    for (let index = 0; index < size; index++) {
      const earlier = Object.keys(steps);
      const step = this.step(earlier, children, depth, outer);
      const isCritical = this.dice.chance(this.team?.hasContract && !step.loop ? 0.2 : 0);
      const name = `${isCritical ? CRITICAL : 's'}${++this.steps}`;
      steps[name] = { ...step, critical: isCritical || undefined };
    }
    return steps;
  }

  private step(earlier: string[], children: string[], depth: number, outer: string[]): Document {
    const { dice, team } = this;
    const needs = dice.some(earlier, 0.6);
    const visible = [...outer, ...earlier];
    const undo = children.length > 0 && dice.chance(0.2) ? { workflow: dice.pick(children) } : this.task();
    const work = this.work(visible, children, depth);
    // Those who verify a part of a loop have a hand in it.
    const canVerify = team && this.mayVerify && !JSON.stringify(work).includes('verifiers');
    return {
      ...(dice.chance(0.15) ? this.forEach() : {}),
      ...work,
      verify: dice.maybe(canVerify ? this.likelihood('verify') : 0, verification(dice)),
      needs,
      join: needs.length > 0 ? dice.maybe(0.3, dice.pick(['any', 'settled'])) : undefined,
      when: dice.maybe(0.12, '${{ input.flag }}'),
      onFailure: dice.maybe(team ? 0.7 : 0.3, dice.pick(team ? TEAM_ON_FAILURE : ['continue', 'escalate'])),
      onExpiry: dice.maybe(team?.hasContract ? 0.25 : 0, 'escalate'),
      fallback: dice.maybe(0.25, this.fallback()),
      compensate: dice.maybe(team?.hasContract ? 0.08 : 0.25, undo),
    };
  }

  /** In a team, steps use each other's outputs: scripts do, and where results expire, all kinds do. */
  private work(visible: string[], children: string[], depth: number): Document {
    const { dice, team } = this;
    const source = visible.length > 0 ? dice.pick([...visible, ...visible.slice(0, 1)]) : undefined;
    if (team?.theme === 'contracts' && source === undefined && dice.chance(0.8))
      return {
        ...dice.pick([{ agent: QUOTES.agent }, { contract: QUOTES.contract }]),
        ...this.taskOptions(),
      };
    if (team?.theme === 'contracts' && dice.chance(0.25))
      return { contract: QUOTES.contract, ...this.taskOptions() };
    if (team && source && dice.chance(0.2)) return using(dice, { script: {} }, source);
    const kind = this.kind(children, depth, visible);
    return team?.hasContract && source ? using(dice, kind, source) : kind;
  }

  private kind(children: string[], depth: number, visible: string[]): Document {
    const { dice, team } = this;
    const ttl = dice.maybe(0.15, dice.duration(3000, 9000));
    if (children.length > 0 && dice.chance(team && team.theme !== 'verify' ? 0.15 : 0.25))
      return { workflow: dice.pick(children), ttl };
    if (team && dice.chance(team.theme === 'contracts' ? 0.2 : 0.85)) {
      if (depth < MAX_LOOP_DEPTH && dice.chance(0.05)) return this.loop(children, depth, visible);
      const pattern = dice.chance(0.15) ? dice.pick([vote, crew, cycle]) : this.themed(team);
      return { ...(pattern ? { ...pattern(dice, this.agents), ...this.taskOptions() } : this.task()), ttl };
    }
    switch (dice.chance(0.55) ? 'agent' : dice.pick(['script', 'timer', 'signal', 'review', 'loop'])) {
      case 'script':
        return { script: { value: dice.chance(0.85) ? '${{ size(input.items) }}' : '${{ input.absent }}' } };
      case 'timer':
        return { wait: { for: dice.duration(0, 3000) } };
      case 'signal':
        return { wait: { signal: SIGNAL }, ttl };
      case 'review':
        return { review: { actual: '${{ input.flag }}', expected: dice.maybe(0.5, true) }, ttl };
      case 'loop':
        return depth < MAX_LOOP_DEPTH ? this.loop(children, depth, visible) : this.task();
      case 'agent':
        return { ...this.task(), ttl };
    }
  }

  private themed({ theme }: Team): typeof vote | undefined {
    const patterns: Partial<Record<Theme, typeof vote>> = { vote, crew, cycle };
    return theme === 'medley' ? this.dice.pick([vote, crew, cycle, undefined]) : patterns[theme];
  }

  private likelihood(theme: Theme): number {
    return this.team?.theme === theme ? 0.9 : this.team?.theme === 'medley' ? 0.35 : 0.1;
  }

  private task(): Document {
    const { dice, team } = this;
    return {
      agent: dice.pick(this.agents),
      thread: dice.maybe(
        team?.hasBoards ? this.likelihood('threads') : 0,
        dice.pick(['main', '${{ input.tenant }}']),
      ),
      ...this.taskOptions(),
    };
  }

  private taskOptions(): Document {
    const { dice, team } = this;
    const retry = { attempts: dice.between(1, 3), backoff: dice.pick(['0s', '200ms', '1s']) };
    return {
      timeout: dice.maybe(0.25, dice.duration(1000, 6000)),
      lease: dice.maybe(0.2, dice.duration(1500, 4000)),
      retry: dice.maybe(0.5, retry),
      priority: dice.maybe(0.1, dice.between(-2, 2)),
      fairnessKey: dice.maybe(0.15, '${{ input.tenant }}'),
      affinity: dice.maybe(team ? 0.2 : 0, dice.pick(['checkout', '${{ input.tenant }}'])),
    };
  }

  private loop(children: string[], depth: number, visible: string[]): Document {
    const { dice } = this;
    const steps = this.graph(dice.between(1, 2), children, depth + 1, visible);
    return { loop: { steps, until: `\${{ pass >= ${dice.between(1, 3)} }}`, max: 2 } };
  }

  private forEach(): Document {
    const { dice } = this;
    return {
      forEach: '${{ input.items }}',
      concurrency: dice.maybe(0.5, dice.between(1, 2)),
      minSuccess: dice.maybe(0.4, dice.between(0, 2)),
    };
  }

  private fallback(): Document {
    return this.dice.pick([this.task(), { value: 'fixed' }, { person: true }, { review: { ttl: '5s' } }]);
  }
}
