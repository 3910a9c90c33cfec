import { PRIORITY, Refusal } from '#contracts';
import type { RouteStep, TaskStep } from '#definitions';
import type { StartRun } from '../commands.js';
import { authorityOfRun, narrowed, tierOf } from '../kernel/authority.js';
import type { EventOf } from '../kernel/events.js';
import type { Node } from '../kernel/node.js';
import { Plan } from '../kernel/plan.js';
import type { Run } from '../kernel/run.js';
import { contextBelow } from '../kernel/trace-context.js';

/** A shadow whose agent is down must soon give its place back. */
const SHADOW_TTL_MS = 3_600_000;

export interface Cast {
  event: EventOf<'shadow-cast'>;
  node: Node<RouteStep>;
}

export const isShadow = (run: Run): boolean => run.terms.shadowOf !== undefined;

export const shadowWorksAlone = (): Refusal =>
  new Refusal('not-allowed', 'A shadow works alone: it can wait, but can ask and tell nobody.');

/** A run of its own, with no origin: so nothing of it can reach the real run, or hold that up. */
export function startOfShadow(run: Run, { event, node }: Cast): StartRun {
  const { agent, grants, trial } = event.data;
  const { contract, options } = node.step;
  const { fairnessKey, priority, ...attemptOptions } = options;
  const root: TaskStep = { ...attemptOptions, kind: 'task', id: 0, name: node.step.name, agent, contract };
  const { chain, grants: held } = authorityOfRun(run);
  return {
    type: 'start',
    target: { agent },
    plan: Plan.of([{ kind: 'Workflow', name: agent, root }]).payload,
    input: node.input,
    briefing: node.opening.briefing,
    shadowOf: run.id,
    trial,
    ttlMs: Math.min(node.step.ttlMs ?? Infinity, run.terms.ttlMs, SHADOW_TTL_MS),
    priority: PRIORITY.min,
    budget: run.terms.budget,
    authority: { chain, grants: narrowed(grants, held) },
    tier: tierOf(run),
    // Its plan does not say how the real run's marks flow to its input.
    privacy: run.terms.privacy && { isAll: true },
    subjects: run.terms.subjects,
    trace: contextBelow(run, node),
  };
}
