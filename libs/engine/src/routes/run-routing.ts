import type { RouteStep } from '#definitions';
import { sumOfUsage, tokensOf } from '../kernel/budget.js';
import type { RunEvent } from '../kernel/events.js';
import type { Attempt, Node } from '../kernel/node.js';
import { childPath, ROOT } from '../kernel/path.js';
import { lineageOf, nodeAt, type Run } from '../kernel/run.js';
import { trialLog } from '../logs.js';
import { commanding, type Outgoing, type OutgoingCommand } from '../machine.js';
import type { Observation } from './arms.js';
import type { NoteSample } from './commands.js';
import { type Cast, startOfShadow } from './shadows.js';

/** The key of a route's one child. */
export const VIA = 'via';

interface Enrolled {
  trial: number;
  agent: string;
  /** Its own and its subtasks'. */
  attempts: Attempt[];
  result: NoteSample['result'];
}

/** What a run has to tell trials and shadows. It hears only events that have been decided, and most runs have none. */
export class RunRouting {
  /** By the `seq` of the event that is news. */
  readonly casts = new Map<number, Cast>();
  readonly samples = new Map<number, Enrolled>();
  /** By the path of a task that is still open. */
  readonly open = new Map<string, Enrolled>();
}

export function hearRouting(run: Run, event: RunEvent): void {
  const enrol = (path: string, { trial, agent }: Partial<Enrolled>): void => {
    if (trial === undefined || agent === undefined) return;
    (run.routing ??= new RunRouting()).open.set(path, { trial, agent, attempts: [], result: undefined });
  };
  if (event.type === 'run-submitted') enrol(ROOT, event.data);
  else if (event.type === 'route-chosen') enrol(childPath(event.node, VIA), event.data);
  else if (event.type === 'shadow-cast') {
    const node = { ...nodeAt(run, event.node) } as Node<RouteStep>;
    (run.routing ??= new RunRouting()).casts.set(event.seq, { event, node });
  } else if (run.routing) follow(run, run.routing, event);
}

function follow(run: Run, { open, samples }: RunRouting, { type, seq, node: path, at }: RunEvent): void {
  const attempt = type === 'task-scheduled' ? run.attempts.get(seq) : undefined;
  if (attempt) {
    for (const outer of lineageOf(run, nodeAt(run, path))) {
      const enrolled = open.get(outer.path);
      if (enrolled?.attempts.push(attempt) === 1) samples.set(seq, enrolled);
    }
  }
  const enrolled = type === 'step-closed' || type === 'run-closed' ? open.get(path) : undefined;
  if (!enrolled) return;
  open.delete(path);
  if (enrolled.attempts.length === 0) return;
  enrolled.result = resultOf(run, nodeAt(run, path), enrolled.attempts, at);
  samples.set(seq, enrolled);
}

/** A task that ran out of time has failed. One that was stopped for another reason says nothing of its agent. */
function resultOf(run: Run, node: Node, attempts: Attempt[], at: number): Observation | 'void' {
  const { state, error } = node.outcome ?? {};
  const deadlines = [run, ...lineageOf(run, node)].map(({ expiresAt = Infinity }) => expiresAt);
  const wasStopped = state === 'canceled' ? Math.min(...deadlines) > at : error?.code === 'over-budget';
  if (wasStopped || run.wasFrozen) return 'void';
  if (state !== 'completed') return { isSuccess: false };
  const usage = sumOfUsage(attempts.map((attempt) => attempt.usage));
  const [costUsd, tokens] = [usage.costUsd, tokensOf(usage)];
  // An agent that reports nothing, or only the other unit, is not taken to be free.
  const isFree = costUsd + tokens === 0 && attempts.some((attempt) => attempt.usage);
  const known = (amount: number): number | undefined => (amount > 0 || isFree ? amount : undefined);
  // From the first start on, since the wait at a gate depends on the agent's share of the traffic.
  const beganAt = attempts.find((attempt) => attempt.beganAt !== undefined)?.beganAt;
  const latencyMs = beganAt === undefined ? undefined : at - beganAt;
  return { isSuccess: true, costUsd: known(costUsd), tokens: known(tokens), latencyMs };
}

export const hasRoutingNews = ({ routing }: Run, { seq }: RunEvent): boolean =>
  routing !== undefined && (routing.casts.has(seq) || routing.samples.has(seq));

export function routingNews(run: Run, seq: number): Outgoing | undefined {
  const cast = run.routing?.casts.get(seq);
  if (cast && run.erasedAt === undefined) {
    // At its ceiling a shadow is dropped. That is counted, and must not fill the log with a warning for each task.
    const ifRefused = () => ({ type: 'tick' }) as const;
    return { type: 'command', log: cast.event.data.run, command: startOfShadow(run, cast), ifRefused };
  }
  const { trial, agent, attempts, result } = run.routing?.samples.get(seq) ?? {};
  if (trial === undefined || agent === undefined) return undefined;
  const id = `${run.id}-${attempts?.[0]?.seq ?? 0}`;
  return commanding(trialLog(trial), { type: 'note-sample', id, agent, result });
}

/** For an erasure, which a shadow that has yet to start must not escape. */
export const cancelsOfShadows = (run: Run, reason: string): OutgoingCommand[] =>
  [...(run.routing?.casts.values() ?? [])].map((cast) =>
    commanding(cast.event.data.run, { type: 'cancel', reason, start: startOfShadow(run, cast) }),
  );
