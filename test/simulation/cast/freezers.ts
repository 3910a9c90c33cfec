import { sleep } from '#clock';
import { type FreezeRequest, type FreezeScope, Refusal, TAKEOVER_ACTIONS } from '#contracts';
import type { RunEvent } from '#engine';
import type { StandingFreeze } from '../checks/standing.js';
import type { Trace } from '../checks/trace.js';
import { agentAt } from '../checks/traced-node.js';
import { CORRECTION } from '../scenario/quotes.js';
import type { Stage } from '../stage.js';
import type { Connection } from './connection.js';

const MAX_FREEZES = 5;
const MAX_CHANGES = 6;
/** A freeze with a TTL of no more than this is left to expire. */
const LONGEST_WAIT_MS = 5000;
const REASON = 'Something looks wrong.';

/** Right after these, a freeze has the most to stop. */
const OPENINGS: Partial<Record<RunEvent['type'], number>> = {
  'task-scheduled': 0.12,
  'task-acked': 0.12,
  'child-started': 0.2,
  'task-suspended': 0.2,
  'run-frozen': 0.15,
  'task-frozen': 0.15,
  'run-resumed': 0.15,
};

/** A run moves on while a person makes up their mind, and they may ask for what a step doesn't allow. */
const FAIR_REFUSALS = new Set([
  'run-closed',
  'not-frozen',
  'step-closed',
  'not-found',
  'invalid-request',
  'invalid-input',
  'forbidden',
]);

/** Those who freeze, take over and resume. They act on what is committed, so they also end what a late commit began. */
export class Freezers {
  private freezes = 0;
  private changes = 0;

  constructor(
    private readonly stage: Stage,
    private readonly connection: Connection,
  ) {}

  begin(): void {
    const { referee, scenario } = this.stage;
    // A failed reload freezes its agent too.
    referee.standing.onFreeze = (freeze) => {
      if (freeze.expiresAtMs - freeze.sinceMs > LONGEST_WAIT_MS) this.soon(5000, () => this.resume(freeze));
    };
    if (scenario.calibration.hasFreezes)
      referee.ledger.checks.push({ event: (trace, event) => this.react(trace, event) });
  }

  private soon(mostMs: number, work: () => Promise<unknown>): void {
    const { clock, dice } = this.stage.world;
    this.connection.spawn(sleep(clock, dice.between(0, mostMs)).then(work));
  }

  private react(trace: Trace, { type, node }: RunEvent): void {
    const { dice, isStormy } = this.stage.world;
    if (type === 'step-taken-over') this.soon(3000, () => this.closeTakeover(trace.id));
    if (type === 'run-frozen' && this.changes < MAX_CHANGES)
      for (const mostMs of dice.some([50, 600, 1500], 0.5)) this.soon(mostMs, () => this.takeOver(trace));
    if (!isStormy || this.freezes >= MAX_FREEZES || !dice.chance(OPENINGS[type] ?? 0)) return;
    this.freezes += 1;
    this.soon(dice.pick([8, 300]), () => this.freeze(trace, node));
  }

  private async freeze({ id, terms, nodes }: Trace, path: string): Promise<void> {
    const { world, scenario, referee } = this.stage;
    const { dice } = world;
    const request: FreezeRequest = {
      reason: REASON,
      ttl: dice.maybe(0.2, dice.duration(1000, LONGEST_WAIT_MS)),
      interrupt: dice.chance(0.4),
    };
    const scope = dice.pick(['run', 'run', 'agent', 'agent', 'namespace']);
    const run = dice.pick([id, ...(terms.ancestors ?? [])]);
    const node = nodes.get(path);
    const agent = (node && agentAt(node)) ?? dice.pick(scenario.agents).name;
    const target = { run, agent, namespace: '' }[scope];
    const expectFrozen = referee.standing.expectFreeze(scope, target);
    const answer = await (scope === 'run'
      ? this.connection.show((api) => api.freezes.freezeRun(run, request))
      : this.connection.insist<unknown>(({ freezes }) =>
          scope === 'agent' ? freezes.freezeAgent(agent, request) : freezes.freezeNamespace(request),
        ));
    if (!(answer instanceof Refusal)) expectFrozen();
    else if (answer.code !== 'run-closed') this.connection.expectGone(run, answer);
  }

  private async resume({
    scope,
    target,
  }: Pick<StandingFreeze, 'target'> & { scope: FreezeScope }): Promise<void> {
    if (scope === 'run') return this.afterComparing(target, 'resumeRun');
    const answer = await this.connection.insist<unknown>(({ freezes }) =>
      scope === 'agent' ? freezes.resumeAgent(target, REASON) : freezes.resumeNamespace(REASON),
    );
    if (answer instanceof Refusal) throw answer;
  }

  private closeTakeover(id: string): Promise<void> {
    return this.afterComparing(id, this.stage.world.dice.pick(['closeTakeover', 'resumeRun']));
  }

  /** They compare only once they are made to. */
  private async afterComparing(id: string, call: 'closeTakeover' | 'resumeRun'): Promise<void> {
    for (;;) {
      const answer = await this.connection.show(({ freezes }) => freezes[call](id, REASON));
      if (!(answer instanceof Refusal)) return;
      if (answer.code !== 'comparison-required') {
        this.connection.expectGone(id, answer);
        return;
      }
      await this.connection.insist(({ freezes }) => freezes.compare(id));
    }
  }

  private async takeOver(trace: Trace): Promise<void> {
    const { world, scenario } = this.stage;
    const { dice } = world;
    const open = [...trace.nodes].filter(([, { end }]) => !end);
    const tasks = open.filter(([, node]) => agentAt(node));
    const paths = (tasks.length > 0 && dice.chance(0.7) ? tasks : open).map(([path]) => path);
    const steps = dice.chance(0.15) ? trace.topSteps : paths;
    if (steps.length === 0 || ++this.changes > MAX_CHANGES) return;
    const action = dice.pick(TAKEOVER_ACTIONS);
    const request = {
      step: dice.pick(steps),
      action,
      output: CORRECTION,
      input: { isEdited: true },
      agent: dice.pick(scenario.agents).name,
    };
    const answer = await this.connection.show(({ freezes }) => freezes.takeOver(trace.id, request));
    if (answer instanceof Refusal && !FAIR_REFUSALS.has(answer.code)) throw answer;
  }
}
