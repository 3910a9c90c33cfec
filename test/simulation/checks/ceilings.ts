import { pointerTo, splitPointer } from '#contracts';
import type { RunEvent } from '#engine';
import type { Commit, CommitResult } from '#store';
import type { AgentTerms, Scenario } from '../scenario/scenario.js';
import type { World } from '../world.js';
import type { Check, Ledger } from './ledger.js';
import type { Trace } from './trace.js';
import { endsAttempt, parentOf, type TracedAttempt } from './traced-node.js';

/** A rate may be saved up for this long, and a commit may reach the store this long after its time was read. */
const RATE_SLACK_MS = 10_000;

/** Promise 5. It keeps its own count of what is in flight: from when a gate lets it out until its attempt ends. */
export class CeilingCheck implements Check {
  private readonly inFlight = new Map<string, TracedAttempt>();
  private readonly letOutAtMs = new Map<string, number[]>();

  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
    private readonly scenario: Scenario,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const pointer = pointerTo(trace.id, String(trace.nodes.get(event.node)?.attempt?.seq));
    if (endsAttempt(event)) this.inFlight.delete(pointer);
    if (event.type === 'run-started' || event.type === 'step-opened')
      this.checkConcurrency(trace, event.node);
    if (event.type === 'task-scheduled') this.checkBudget(trace, event.node);
    if (event.type !== 'task-acked' && event.type !== 'task-dispatched') return;
    if (!this.inFlight.has(pointer)) this.world.fail(5, `${pointer} began, though no gate had let it out.`);
    this.checkBudget(trace, event.node);
  }

  committed(commit: Commit, { outbox, outcomes }: Extract<CommitResult, { status: 'done' }>): void {
    for (const pointer of outbox) {
      const { log, key } = splitPointer(pointer);
      const attempt = this.ledger.traces.get(log)?.attempts.get(Number(key));
      if (attempt) this.letOut(pointer, attempt);
    }
    outcomes.forEach((outcome, index) => {
      const change = commit.logs[index];
      if (outcome.status !== 'committed' || !change) return;
      if (outcome.changed)
        this.world.fail(5, `The audit had to repair ${outcome.changed} things for ${change.log}.`);
      if (change.append && change.expectedHead === '') this.checkOpenRuns();
    });
  }

  inFlightFor(agent: string): number {
    return this.flying(agent).length;
  }

  private flying(agent: string): TracedAttempt[] {
    return [...this.inFlight.values()].filter(({ terms }) => terms.agent === agent);
  }

  private letOut(pointer: string, attempt: TracedAttempt): void {
    const { agent, fairnessKey: key } = attempt.terms;
    if (attempt.end) this.world.fail(5, `${pointer} was given a slot after it had ended.`);
    this.inFlight.set(pointer, attempt);
    const terms = this.scenario.agents.find(({ name }) => name === agent);
    const flying = this.flying(agent);
    this.atMost(terms?.ceiling, flying.length, `tasks of ${agent} in flight`);
    const ofKey = flying.filter((other) => other.terms.fairnessKey === key);
    if (key) this.atMost(terms?.ceilingPerKey, ofKey.length, `tasks of ${agent} in flight for ${key}`);
    if (terms?.rate) this.checkRate(terms.rate);
  }

  private checkRate({ name, tasksPerMinute }: NonNullable<AgentTerms['rate']>): void {
    const nowMs = this.world.clock.now();
    const times = [...(this.letOutAtMs.get(name) ?? []), nowMs];
    this.letOutAtMs.set(name, times);
    times.forEach((sinceMs, index) => {
      const allowed = 1 + Math.ceil(((nowMs - sinceMs + RATE_SLACK_MS) * tasksPerMinute) / 60_000);
      this.atMost(allowed, times.length - index, `tasks in ${nowMs - sinceMs} ms at the rate ${name}`);
    });
  }

  private checkOpenRuns(): void {
    const { namespace, workflows } = this.scenario;
    // Child runs count against their root, shadows against a ceiling of their own, and Muster's own questions against nothing.
    const counted = [...this.ledger.open]
      .map(({ terms }) => terms)
      .filter(({ isUncounted, shadowOf }) => !isUncounted && !shadowOf);
    for (const owner of [{ ...namespace, name: undefined }, ...workflows]) {
      const own = counted.filter(({ workflow }) => owner.name === undefined || workflow === owner.name);
      const what = `open runs of ${owner.name ?? 'the namespace'}`;
      this.atMost(owner.maxOpenRuns, own.length, what);
      for (const { fairnessKey: key } of own) {
        const ofKey = own.filter(({ fairnessKey }) => fairnessKey === key);
        if (key) this.atMost(owner.maxOpenRunsPerKey, ofKey.length, `${what} for ${key}`);
      }
    }
  }

  private checkConcurrency(trace: Trace, path: string): void {
    const parent = trace.nodes.get(parentOf(path));
    if (parent?.step.kind === 'forEach')
      this.atMost(
        parent.step.concurrency,
        parent.openChildren + 1,
        `items open beside "${path}" of ${trace.id}`,
      );
  }

  private checkBudget({ id, budget, spending }: Trace, path: string): void {
    const spent = spending.total;
    const { tokens = Infinity, costUsd = Infinity } = budget ?? {};
    if (spent.tokens >= tokens || spent.costUsd >= costUsd + 1e-9)
      this.world.fail(
        5,
        `"${path}" of ${id} started with ${JSON.stringify(spent)} spent, which is over budget.`,
      );
  }

  private atMost(ceiling: number | undefined, count: number, what: string): void {
    if (count > (ceiling ?? Infinity))
      this.world.fail(5, `There are ${count} ${what}, over the ceiling of ${ceiling ?? 0}.`);
  }
}
