import type { Definition, DefinitionKind } from './definition.js';

/** A namespace's definitions, by kind and name. */
export type Catalog = {
  readonly [Kind in DefinitionKind]: ReadonlyMap<string, Extract<Definition, { kind: Kind }>>;
};

export const EMPTY_CATALOG: Catalog = {
  Agent: new Map(),
  Workflow: new Map(),
  Contract: new Map(),
  Route: new Map(),
  Schedule: new Map(),
  Boundary: new Map(),
  RateLimit: new Map(),
  Webhook: new Map(),
  Subscription: new Map(),
  Namespace: new Map(),
};

/** A new catalog, in which these definitions replace those of the same kind and name. */
export function withDefinitions(catalog: Catalog, definitions: readonly Definition[]): Catalog {
  const byKind = Object.entries(catalog).map(([kind, known]) => {
    const added = definitions.filter((definition) => definition.kind === kind);
    return [kind, new Map<string, Definition>([...known, ...added.map((one) => [one.name, one] as const)])];
  });
  return Object.fromEntries(byKind) as Catalog;
}

export const definitionsOf = (catalog: Catalog): Definition[] =>
  Object.values(catalog).flatMap((known): Definition[] => [...known.values()]);
