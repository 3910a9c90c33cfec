import type { Mistake } from '#contracts';
import type { Catalog } from '../catalog.js';
import type { ParsedDocument } from '../parse-definitions.js';
import { type RouteDefinition, routeFor } from '../route.js';
import { resolveContract, versionServed } from './lookup.js';

/** `agent` is the one whose definition may have caused it. */
interface Flaw {
  path: string[];
  message: string;
  agent?: string;
}

function* flawsInShadow({ name, contract, shadow }: RouteDefinition, catalog: Catalog): Iterable<Flaw> {
  if (!shadow) return;
  const { agent } = shadow;
  const path = ['shadow'];
  if (resolveContract(catalog, contract)?.financial)
    yield { path, message: `${contract} is financial, so the route ${name} can have no shadow.` };
  const rate = catalog.Agent.get(agent)?.rate;
  if (typeof rate !== 'string') return;
  const sharer = [...catalog.Agent.values()].find((other) => other.rate === rate && other.name !== agent);
  if (!sharer) return;
  const message = `${agent}, the shadow of the route ${name}, shares the rate limit ${rate} with ${sharer.name}, whose work it would delay. Give it a rate of its own.`;
  yield { path, message, agent: sharer.name };
}

function* flawsIn(route: RouteDefinition, catalog: Catalog): Iterable<Flaw> {
  const { name, contract, weights, shadow } = route;
  if (!resolveContract(catalog, contract)) return;
  const rival = routeFor(catalog, contract);
  if (rival !== route) {
    const message = `${contract} can have only one route, and would have ${name} and ${rival?.name ?? ''}.`;
    yield { path: ['contract'], message };
  }
  for (const agent of Object.keys(weights).concat(shadow?.agent ?? [])) {
    if (!catalog.Agent.has(agent) || versionServed(catalog, agent, contract)) continue;
    const message = `The route ${name} gives tasks to ${agent}, which does not serve ${contract}.`;
    yield { path: agent === shadow?.agent ? ['shadow', 'agent'] : ['weights', agent], message, agent };
  }
  yield* flawsInShadow(route, catalog);
}

/** A change to an agent or a contract can break a route that stays, so all of the catalog is looked at. */
export function* unfitRoutes(documents: ParsedDocument[], catalog: Catalog): Iterable<Mistake> {
  if (catalog.Route.size === 0) return;
  const fields = new Map(
    documents.map(({ definition: { kind, name }, field }) => [`${kind} ${name}`, field]),
  );
  for (const route of catalog.Route.values()) {
    for (const { path, message, agent = '' } of flawsIn(route, catalog)) {
      const field =
        fields.get(`Route ${route.name}`)?.at(...path) ?? fields.get(`Agent ${agent}`) ?? documents[0]?.field;
      if (field) yield field.mistake(message);
    }
  }
}
