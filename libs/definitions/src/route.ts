import type { Catalog } from './catalog.js';
import { majorOf } from './contracts/versions.js';

/** Says which agents get the tasks of steps that name only a contract. */
export interface RouteDefinition {
  kind: 'Route';
  name: string;
  /** A major version, such as `ticket.triage@1`. It has one route at most. */
  contract: string;
  weights: Record<string, number>;
  /** Does a share of the tasks a second time, in runs of its own. Absent `grants` means none. */
  shadow?: { agent: string; share: number; grants?: string[] };
  trial?: TrialTerms;
}

/** All that is fixed before a trial sees its first task. */
export interface TrialTerms {
  baseline: string;
  candidate: string;
  /** Tasks for each of the two. */
  sampleSize: number;
  /** How much success a candidate may lose, at worst, and still win on cost or latency. */
  margin: number;
}

const routesByCatalog = new WeakMap<Catalog, Map<string, RouteDefinition>>();

export function routeFor(catalog: Catalog, reference: string): RouteDefinition | undefined {
  let routes = routesByCatalog.get(catalog);
  if (!routes) {
    routes = new Map([...catalog.Route.values()].map((route) => [route.contract, route]));
    routesByCatalog.set(catalog, routes);
  }
  return routes.get(majorOf(reference));
}

/** An agent may be named `constructor`. */
export const weightOf = (weights: RouteDefinition['weights'], agent: string): number =>
  (Object.hasOwn(weights, agent) ? weights[agent] : undefined) ?? 0;
