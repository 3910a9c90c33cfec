import { hash } from 'node:crypto';
import { Refusal } from '#contracts';
import { type RouteDefinition, routeFor, type RouteStep, weightOf } from '#definitions';
import { isUnderApproval } from '../kernel/authority.js';
import type { DataOf } from '../kernel/events.js';
import type { Node } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import { isCompensated, type Run } from '../kernel/run.js';
import { derivedRunId, runIdBeside } from '../logs.js';
import { barrierFor } from '../policy/barriers.js';
import { routeInForce, type Trial } from './trials.js';

export interface Choice {
  chosen: DataOf<'route-chosen'>;
  shadow: DataOf<'shadow-cast'> | undefined;
}

/** A number from 0 to 1 that is always the same for one key. */
const pointOf = (route: string, key: string): number =>
  Number.parseInt(hash('sha256', `${route} ${key}`).slice(0, 12), 16) / 16 ** 12;

function agentAt(point: number, agents: string[], { weights }: RouteDefinition): string | undefined {
  let left = point * agents.reduce((total, agent) => total + weightOf(weights, agent), 0);
  return agents.find((agent) => (left -= weightOf(weights, agent)) < 0) ?? agents.at(-1);
}

/** A step that needs approval or can be undone acts on the world, which must not happen twice. */
const mayBeShadowed = (run: Run, node: Node): boolean =>
  !isUnderApproval(run, node) && !isCompensated(run, node);

/** The heavier side enrols only as often as the lighter one, so that both samples span the same hours. */
function shareEnrolled({ baseline, candidate }: Trial, agent: string, { weights }: RouteDefinition): number {
  if (agent !== baseline && agent !== candidate) return 0;
  return Math.min(weightOf(weights, baseline), weightOf(weights, candidate)) / weightOf(weights, agent);
}

/**
 * Draws one of the `serving` agents for a step, and perhaps a shadow. Undefined if its contract has no route.
 * Tasks with one `key` go to one agent.
 */
export function choose(
  { run, context }: Recorder,
  node: Node<RouteStep>,
  serving: string[],
  keyOf: () => string | undefined,
): Choice | undefined {
  const { policy, random } = context;
  const defined = routeFor(policy.catalog, node.step.contract);
  if (!defined) return undefined;
  const route = routeInForce(defined, policy.trials);
  const { name, weights, shadow } = route;
  const canWork = (agent: string): boolean => serving.includes(agent) && !barrierFor(policy, agent, context);
  const weighted = serving.filter((agent) => weightOf(weights, agent) > 0).sort();
  const key = keyOf();
  const agent =
    key === undefined
      ? agentAt(random(), weighted.some(canWork) ? weighted.filter(canWork) : weighted, route)
      : agentAt(pointOf(name, key), weighted, route);
  if (agent === undefined) {
    const message = `No agent with a weight in the route ${name} may do this step and serves ${node.step.contract}.`;
    throw new Refusal('unknown-agent', message);
  }

  // Tasks that share a key depend on each other, and a person picked those of a rewind. Neither is a fair draw.
  if (key !== undefined || run.terms.rewindOf || run.hasSeeds)
    return { chosen: { name, agent }, shadow: undefined };
  const isShadowed = shadow && canWork(shadow.agent) && mayBeShadowed(run, node) && random() < shadow.share;
  const trial = policy.trials.named.get(name);
  const isEnrolled =
    trial?.state === 'running' &&
    canWork(trial.baseline) &&
    canWork(trial.candidate) &&
    (trial.mode === 'shadow'
      ? isShadowed && agent === trial.baseline
      : random() < shareEnrolled(trial, agent, route));
  const enrolledIn = isEnrolled ? trial.trial : undefined;
  if (!isShadowed) return { chosen: { name, agent, trial: enrolledIn }, shadow: undefined };
  return {
    chosen: { name, agent, trial: enrolledIn },
    shadow: {
      agent: shadow.agent,
      run: runIdBeside(run.id, derivedRunId(run.id, run.submitted.hlc, node.path, node.generation)),
      grants: shadow.grants ?? [],
      trial: trial?.mode === 'shadow' ? enrolledIn : undefined,
    },
  };
}
