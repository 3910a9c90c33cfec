import { formatTime } from '#contracts';
import { isHeldOut } from '#engine';
import { storedRestart } from '../privacy/progress.js';
import type { Draft } from './draft.js';
import type { Space } from './space.js';

/** Marks in a run's progress where a task begins again. The mark is on its way before the attempt hears its `go`. */
export function markRestarts({ store, commons }: Space, { log: { id, run }, events }: Draft): void {
  for (const { type, node, at } of events) {
    if (type !== 'task-acked' && type !== 'task-dispatched') continue;
    const attempt = run?.attempts.get(run.nodes.get(node)?.task?.latest ?? 0);
    if (!attempt?.isRestart || isHeldOut(node)) continue;
    const item = storedRestart({ at: formatTime(at), node, attempt: attempt.terms.attempt });
    const { maxProgressItems } = commons.surroundings.limits;
    store.addProgress(id, item, maxProgressItems, commons.changes.progressNotice(id)).catch(() => undefined);
  }
}
