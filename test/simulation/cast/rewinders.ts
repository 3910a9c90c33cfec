import { sleep } from '#clock';
import { type Principal, Refusal, type RewindRequest } from '#contracts';
import type { RunEvent } from '#engine';
import { isSame } from '../checks/patterns/rules.js';
import type { Trace } from '../checks/trace.js';
import { CORRECTION } from '../scenario/quotes.js';
import type { Stage } from '../stage.js';
import type { Connection } from './connection.js';

const MAX_REWINDS = 4;
const OPERATOR: Principal = { name: 'operator', roles: ['operator'] };
const OCCASIONS: Partial<Record<RunEvent['type'], number>> = { 'run-closed': 0.8, 'step-closed': 0.04 };

/** A step can be redone or its run pruned meanwhile, and an output may break a contract or stand for an approval. */
const FAIR_REFUSALS = new Set([
  'not-found',
  'invalid-input',
  'invalid-request',
  'consent-required',
  'comparison-required',
  'already-rewound',
  'ceiling-reached',
]);

/** Those who rewind runs, closed or open, to any of their steps. A run that a rewind started can be rewound in turn. */
export class Rewinders {
  private rewinds = 0;

  constructor(
    private readonly stage: Stage,
    private readonly connection: Connection,
  ) {}

  begin(): void {
    const { world, referee } = this.stage;
    const { clock, dice } = world;
    const event = (trace: Trace, { type }: RunEvent): void => {
      if (trace.terms.isUncounted || trace.nodes.size < 2 || this.rewinds >= MAX_REWINDS) return;
      // In a run of one step there is little to keep or to redo.
      if (!dice.chance((OCCASIONS[type] ?? 0) / (trace.topSteps.length > 1 ? 1 : 3))) return;
      const key = `rewind-${++this.rewinds}`;
      this.connection.spawn(sleep(clock, dice.between(0, 1000)).then(() => this.rewind(trace, key)));
    };
    referee.ledger.checks.push({ event });
  }

  private async rewind(trace: Trace, idempotencyKey: string): Promise<void> {
    const { world } = this.stage;
    const { dice } = world;
    const paths = this.pathsIn(trace);
    const request: RewindRequest = {
      step: dice.pick(dice.chance(0.4) ? paths.slice(0, 1) : paths),
      output: dice.maybe(0.4, CORRECTION),
      reason: 'It went wrong here.',
      consent: dice.chance(0.85),
    };
    const before = trace.closed && (await this.read(trace));
    world.note(`client rewinds ${trace.id}`, () => JSON.stringify(request));
    const view = await this.connection.show((api) =>
      api.rewinds.rewind(trace.id, request, { principal: OPERATOR, idempotencyKey }),
    );
    if (view instanceof Refusal) {
      if (!FAIR_REFUSALS.has(view.code)) throw view;
      return;
    }
    world.count('outcome', `rewind of ${before ? 'a closed' : 'an open'} run`);
    const after = before && (await this.read(trace));
    if (!trace.isPruned && !isSame(before, after))
      world.fail('rewind', `The trace of ${trace.id} has changed.`);
  }

  private read({ id }: Trace): Promise<unknown> {
    return this.connection.insist((api) => api.traces.events(id, { limit: 1000 }));
  }

  /** Those within its child runs too. */
  private pathsIn(trace: Trace): string[] {
    const own = [...trace.nodes.keys()].filter((path) => path !== '' && !path.includes('~'));
    const inner = [...this.stage.referee.ledger.traces.values()].flatMap((child) => {
      const outer = own.find((path) => trace.nodes.get(path) === child.starter);
      return outer === undefined ? [] : this.pathsIn(child).map((path) => `${outer}/${path}`);
    });
    return [...own, ...inner];
  }
}
