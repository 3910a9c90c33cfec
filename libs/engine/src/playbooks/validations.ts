import type { Stamp } from '#clock';
import { type Baseline, canonicalJson, formatTime, Refusal, sha256, type ValidationView } from '#contracts';
import { reachIn, type RouteDefinition, routeFor, weightOf, type WorkflowDefinition } from '#definitions';
import type { Context, FactsOf } from '../machine.js';
import type { Policy } from '../policy/policy.js';
import { routeInForce } from '../routes/trials.js';

/** What a validation ran on. */
export interface Ground {
  /** A hash for each definition that the workflow can reach, by its kind and name. */
  definitions: Record<string, string>;
  /** By agent: its builds, past and present. */
  builds: Record<string, string[]>;
}

export type Baselines = Record<string, Baseline>;

export interface Validation extends Omit<ValidationView, 'state' | 'changed'> {
  ground: Ground;
  /** Of its first run. */
  began: Stamp;
  /** For it and its child workflows: what their steps cost in its latest validation that passed. */
  baselines: Baselines;
}

/** Only the coordinator sends it, once it has judged the runs. */
export interface RecordValidation {
  type: 'record-validation';
  validation: Omit<Validation, 'at' | 'by'>;
}

export type ValidationFact = FactsOf<{ 'workflow-validated': { validation: Validation } }>;

/** As shares, so that writing down what a promotion has done changes nothing. */
function sharesIn({ weights }: RouteDefinition): Record<string, number> {
  const weighted = Object.entries(weights).filter(([, weight]) => weight > 0);
  const total = weighted.reduce((sum, [, weight]) => sum + weight, 0);
  return Object.fromEntries(weighted.map(([agent, weight]) => [agent, weight / total]));
}

/** A shadow is no part of it, or trying one could get real runs refused. */
export function groundOf({ catalog, trials, worlds }: Policy, workflow: WorkflowDefinition): Ground {
  const inForce = (contract: string): RouteDefinition | undefined => {
    const route = routeFor(catalog, contract);
    return route && routeInForce(route, trials);
  };
  const { workflows, contracts, agents, routed } = reachIn(catalog, workflow, (agent, contract) => {
    const route = inForce(contract);
    return !route || weightOf(route.weights, agent) > 0;
  });
  const routes = routed
    .flatMap((contract) => inForce(contract) ?? [])
    .map((route) => ({ kind: route.kind, name: route.name, shares: sharesIn(route) }));
  return {
    definitions: Object.fromEntries(
      [...workflows, ...contracts, ...agents, ...routes].map((one) => [
        `${one.kind} ${one.name}`,
        sha256(one.kind === 'Workflow' ? JSON.stringify(one) : canonicalJson(one)).slice(-24),
      ]),
    ),
    builds: Object.fromEntries(agents.map(({ name }) => [name, worlds.builds.get(name)?.known ?? []])),
  };
}

function changesSince(then: Ground, now: Ground): string[] {
  const names = new Set([...Object.keys(then.definitions), ...Object.keys(now.definitions)]);
  const knownBuilds = new Map(Object.entries(then.builds));
  return [
    ...[...names].filter((name) => then.definitions[name] !== now.definitions[name]),
    ...Object.entries(now.builds).flatMap(([agent, builds]) =>
      builds
        .filter((build) => !knownBuilds.get(agent)?.includes(build))
        .map((build) => `Build ${build} of ${agent}`),
    ),
  ];
}

/** A policy never changes, and each run that is started under a demand asks. */
const viewsByPolicy = new WeakMap<Policy, Map<string, ValidationView>>();

export function validationOf(policy: Policy, name: string): ValidationView | undefined {
  const [validation, workflow] = [policy.validations.get(name), policy.catalog.Workflow.get(name)];
  if (!validation || !workflow) return undefined;
  const views = viewsByPolicy.get(policy) ?? new Map<string, ValidationView>();
  viewsByPolicy.set(policy, views);
  if (!views.has(name)) views.set(name, viewOf(validation, groundOf(policy, workflow)));
  return views.get(name);
}

function viewOf({ ground, began, baselines, ...view }: Validation, now: Ground): ValidationView {
  if (view.failedStage) return { ...view, state: 'failed' };
  const changed = changesSince(ground, now);
  return changed.length > 0 ? { ...view, state: 'void', changed } : { ...view, state: 'passed' };
}

/** The one that began last stands, so an old pass can't be asked for again to cover a later failure. */
export function recordingValidation(
  { validations }: Policy,
  { validation }: RecordValidation,
  { now, actor }: Context,
): ValidationFact[] {
  const standing = validations.get(validation.workflow);
  if (standing && standing.began >= validation.began) return [];
  return [
    { type: 'workflow-validated', data: { validation: { ...validation, at: formatTime(now), by: actor } } },
  ];
}

/** Why a namespace that demands validation won't start this workflow. */
export function refusalOfUnvalidated(policy: Policy, workflow: string | undefined): Refusal | undefined {
  const [namespace] = policy.catalog.Namespace.values();
  const demand = namespace?.requireValidation;
  if (!demand || workflow === undefined) return undefined;
  const refusing = (why: string): Refusal =>
    new Refusal(
      'not-validated',
      `This namespace runs only validated workflows, and ${workflow} ${why}. Run: muster validate ${workflow} CASES`,
    );
  const {
    state,
    failedStage = '',
    changed = [],
    cases = 0,
    successes = 0,
  } = validationOf(policy, workflow) ?? {};
  if (state === undefined) return refusing('has not been validated');
  if (state === 'failed') return refusing(`failed its latest validation, at the stage ${failedStage}`);
  if (state === 'void') return refusing(`lost its pass to a change: ${changed.slice(0, 5).join(', ')}`);
  const { minCases, minSuccess } = demand;
  return cases >= minCases && successes / cases >= minSuccess
    ? undefined
    : refusing(
        `got ${successes} of ${cases} cases right, where minCases is ${minCases} and minSuccess ${minSuccess}`,
      );
}
