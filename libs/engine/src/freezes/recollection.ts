import { stampAfter } from '#clock';
import type { Exchange, Json, RunEvidence } from '#contracts';
import type { RunEvent } from '../kernel/events.js';
import type { Attempt } from '../kernel/node.js';
import { runMachine } from '../kernel/run-machine.js';
import { attemptsOf, latestAttempt, nodeAt, openNodes, type Run, type RunLog } from '../kernel/run.js';
import type { Freeze } from '../policy/freezes.js';
import { eventView } from '../views/event-view.js';
import { runView, taskViews } from '../views/run-view.js';
import { waitsOf } from '../views/wait-view.js';

const ROUNDS = 3;

/** The child runs that a run waits for. */
export const childRunsOf = (run: Run): string[] => openNodes(run).flatMap(({ child }) => child?.run ?? []);

/** A run as it stood at a freeze, folded anew from its trace. It is the same however much later it is made. */
export class Recollection {
  private readonly log: RunLog;
  private last: RunEvent | undefined;
  private readonly deviations: RunEvent[] = [];
  /** By attempt: the events that hold what it was given and what it answered. */
  private readonly given = new Map<number, RunEvent>();
  private readonly answered = new Map<number, RunEvent>();
  private readonly declared = new Map<number, RunEvent>();

  constructor(
    id: string,
    private readonly freeze: Pick<Freeze, 'id' | 'hlc'>,
  ) {
    this.log = runMachine.empty(id);
  }

  /** Undefined for one that was submitted after the freeze. */
  get run(): Run | undefined {
    return this.log.run;
  }

  /** Takes the trace's next event, and answers false instead if that came after the freeze. */
  hear(event: RunEvent): boolean {
    if (this.isLater(event)) return false;
    const { run } = runMachine.evolve(this.log, event);
    this.last = event;
    if (isDeviation(event)) this.deviations.push(event);
    const node = run?.nodes.get(event.node);
    const attempt = run && node && latestAttempt(run, node);
    if (!attempt) return true;
    const output = 'output' in event.data ? event.data.output : undefined;
    if (event.type === 'task-scheduled')
      this.given.set(attempt.seq, { ...event, type: 'step-opened', data: { step: 0, input: node.input } });
    else if (event.type === 'task-completed' || event.type === 'task-handed-off')
      this.declared.set(attempt.seq, event);
    else if (
      output &&
      (attempt.end?.outcome === 'completed' || attempt.end?.outcome === 'handed-off') &&
      !this.answered.has(attempt.seq)
    )
      this.answered.set(attempt.seq, event);
    return true;
  }

  /** Those that have had a task in the run, or have one open. */
  agents(): string[] {
    const { run } = this;
    if (!run) return [];
    const waiting = openNodes(run).flatMap(({ step }) => (step.kind === 'task' ? step.agent : []));
    return [...new Set([...attemptsOf(run).map(({ terms }) => terms.agent), ...waiting])];
  }

  /** Every value comes through a view, so that it is masked as it is everywhere else. */
  evidence(run: Run, namespace: string): RunEvidence {
    const attempts = attemptsOf(run);
    const views = new Map(
      taskViews(run, namespace).flatMap((task) =>
        task.attempts.map((view) => [seqIn(view.id), view] as const),
      ),
    );
    const exchangeOf = ({ seq, path, terms }: Attempt): Exchange => {
      const { scheduledAt = '', outcome, error, declaration, instance, build } = views.get(seq) ?? {};
      return {
        path,
        agent: terms.agent,
        attempt: terms.attempt,
        at: scheduledAt,
        instance,
        build,
        input: shown(run, this.given.get(seq), 'input'),
        outcome,
        output: shown(run, this.answered.get(seq), 'output'),
        error,
        declaration,
        worldModel: shown(run, this.declared.get(seq), 'worldModel'),
      };
    };
    const worldModels = attempts.flatMap(({ seq, terms }) => {
      const event = this.declared.get(seq);
      const worldModel = shown(run, event, 'worldModel');
      return event && worldModel !== undefined ? { agent: terms.agent, worldModel, seq: event.seq } : [];
    });
    return {
      run: runView(run),
      seq: run.seq,
      waits: waitsOf(run).map(({ unbegun, ...wait }) => wait),
      rounds: lastRounds(run, attempts).map(exchangeOf),
      deviations: this.deviations.map((event) => eventView(event, run.veil)),
      worldModels: Object.fromEntries(
        worldModels
          .sort((one, other) => one.seq - other.seq)
          .map(({ agent, worldModel }) => [agent, worldModel]),
      ),
    };
  }

  /** The events of one decision have stamps in a row, and are never parted. */
  private isLater(event: RunEvent): boolean {
    const isItsOwn = event.type === 'run-frozen' || event.type === 'task-frozen';
    if (isItsOwn && event.data.freeze === this.freeze.id) return true;
    return event.hlc > this.freeze.hlc && !(this.last && event.hlc === stampAfter(this.last.hlc, 1));
  }
}

function isDeviation({ type, data }: RunEvent): boolean {
  if (type === 'task-failed') return data.error.code === 'contract-breach';
  if (type === 'review-decided') return data.verdict !== 'approve' || data.reason !== undefined;
  return type === 'drift-detected' || type === 'step-taken-over';
}

const seqIn = (attemptId: string): number => Number(attemptId.slice(attemptId.lastIndexOf('.') + 1));

const shown = (run: Run, event: RunEvent | undefined, field: string): Json | undefined =>
  event && eventView(event, run.veil).data[field];

/** A step comes round again in a loop, a crew, a cycle or a retry. An attempt that came back untouched is no round. */
function lastRounds(run: Run, attempts: Attempt[]): Attempt[] {
  const counts = new Map<string, number>();
  const isAmongLast = ({ path, terms, beganAt, end }: Attempt): boolean => {
    if (beganAt === undefined && end?.outcome === 'returned') return false;
    const key = `${nodeAt(run, path).step.name} ${terms.agent}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return (counts.get(key) ?? 0) <= ROUNDS;
  };
  return attempts.toReversed().filter(isAmongLast).reverse();
}
