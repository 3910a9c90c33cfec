import { OPEN_STATES, splitPointer } from '#contracts';
import { INDEX } from '#engine';
import type { NamespaceStore } from '#store';
import { pagesOf } from '../patrols/pages.js';

/** A page at a time, as all of these give them. A run may come twice. */
export async function* runsIn(store: NamespaceStore, ...indexes: string[]): AsyncGenerator<string[]> {
  for (const index of indexes) yield* pagesOf(store, { of: 'index', index });
}

/** Child runs too. In the order in which a run moves through the states, so that one that moves on is still met. */
export const openRuns = (store: NamespaceStore): AsyncGenerator<string[]> =>
  runsIn(store, ...OPEN_STATES.map(INDEX.inState));

/** The runs with a task that waits at an agent's gate, or holds one of its slots. */
export async function* runsAtGate(store: NamespaceStore, agent: string): AsyncGenerator<string[]> {
  for (const place of ['waiting', 'slots'] as const) {
    for await (const pointers of pagesOf(store, { of: place, agent }))
      yield [...new Set(pointers.map((pointer) => splitPointer(pointer).log))];
  }
}
