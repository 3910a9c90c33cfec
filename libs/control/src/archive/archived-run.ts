import { creationScoreOf, summaryOf } from '#engine';
import type { ArchivedRun, StoredTrace } from '#store';
import { withoutCredentials } from '../logs/codec.js';
import type { KeyRing } from '../privacy/key-ring.js';
import { agentsOf, passagesOf, wordsOf } from '../search/passages.js';
import { unfold } from './stored-trace.js';

/** What the archive keeps of a closed run. Undefined for a private one that no key protects: it must not go there. */
export async function archivedRun(trace: StoredTrace, keys: KeyRing): Promise<ArchivedRun | undefined> {
  const whole = await unfold(trace, keys);
  const { run, isSealed } = whole;
  if (!run.closed) throw new Error('It is still open.');
  if (run.terms.privacy && !isSealed) return undefined;
  const isErased = run.erasedAt !== undefined;
  const summary = summaryOf(run);
  const { workflow, state, errorCode: error, labels } = summary;
  const passages = passagesOf(whole);
  return {
    ...trace,
    entries: trace.entries.map(withoutCredentials),
    dataKey: isErased ? undefined : trace.dataKey,
    summary: JSON.stringify(summary),
    score: creationScoreOf(run),
    closedAtMs: run.closed.at,
    reservesId: run.terms.requestHash !== undefined,
    isErased,
    facets: { workflow, state, error, labels, agents: agentsOf(run), words: [...wordsOf(passages)] },
    passages,
  };
}
