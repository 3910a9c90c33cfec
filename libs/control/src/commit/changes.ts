import type { Run } from '#engine';
import type { Draft } from './draft.js';

/** What can happen to a run. A change of `state` comes with `events`. */
export type Change = 'events' | 'state' | 'progress';

const MARKS: Record<Change, string> = { events: 'e', state: 's', progress: 'p' };

/** Marks a run that has been erased, of which no coordinator may keep a copy. */
const ERASED_MARK = 'x';

export const erasedIn = (notes: string[]): string[] =>
  notes.filter((note) => note.startsWith(ERASED_MARK)).map((note) => note.slice(1));

/** Waits for changes to one run. It remembers one that comes while nobody is waiting. */
export interface Watch {
  /** Resolves at the next change, or when the signal aborts. It may also resolve with no change. */
  next(): Promise<void>;
  wake(): void;
  close(): void;
}

export interface WatchOptions {
  changes: Change[];
  signal?: AbortSignal | undefined;
  /** Is shown the run after each such change that this coordinator commits, and says whether to wake. It must not keep the run. */
  isWorthWaking?: (run: Run) => boolean;
}

type Watcher = Watch & WatchOptions;

/** Tells those who wait that a run has changed, on whichever coordinator it did. Nobody polls. */
export class Changes {
  private readonly watchers = new Map<string, Set<Watcher>>();

  /** Heard by every coordinator, this one included. */
  progressNotice(run: string): string {
    return `- ${MARKS.progress}${run}`;
  }

  committed(namespace: string, drafts: Draft[]): void {
    if (this.watchers.size === 0) return;
    for (const draft of drafts) {
      const change = changeBy(draft);
      if (change) this.tell(namespace, draft.log.id, MARKS[change], draft.log.run);
    }
  }

  hear(namespace: string, notes: string[]): void {
    if (this.watchers.size === 0) return;
    for (const note of notes) this.tell(namespace, note.slice(1), note.charAt(0));
  }

  /** Notices may have been missed. */
  wakeAll(): void {
    for (const watchers of this.watchers.values()) for (const watcher of watchers) watcher.wake();
  }

  watch(namespace: string, run: string, { changes, signal, isWorthWaking }: WatchOptions): Watch {
    const key = `${namespace}/${run}`;
    const watchers = this.watchers.get(key) ?? new Set();
    let hasChanged = false;
    let resolveNext: (() => void) | undefined;
    const wake = (): void => {
      hasChanged = resolveNext === undefined;
      resolveNext?.();
      resolveNext = undefined;
    };
    const watch = {
      changes,
      isWorthWaking,
      wake,
      next(): Promise<void> {
        if (!hasChanged && !signal?.aborted) return new Promise((resolve) => (resolveNext = resolve));
        hasChanged = false;
        return Promise.resolve();
      },
      close: (): void => {
        signal?.removeEventListener('abort', wake);
        if (watchers.delete(watch) && watchers.size === 0) this.watchers.delete(key);
      },
    };
    signal?.addEventListener('abort', wake);
    this.watchers.set(key, watchers.add(watch));
    return watch;
  }

  private tell(namespace: string, id: string, mark: string, run?: Run): void {
    for (const watcher of this.watchers.get(`${namespace}/${id}`) ?? []) {
      if (watcher.changes.some((change) => MARKS[change] === mark) && wakes(watcher, run)) watcher.wake();
    }
  }
}

function wakes({ isWorthWaking }: Watcher, run: Run | undefined): boolean {
  try {
    return !run || !isWorthWaking || isWorthWaking(run);
  } catch {
    // Its own reading will meet the same error, which must not fail the commit's other jobs.
    return true;
  }
}

/** What to tell other coordinators about these drafts, should they be committed. */
export function notesOn(drafts: Draft[]): string[] {
  return drafts.flatMap((draft) => {
    if (draft.log.sealing.holdsErased) return [ERASED_MARK + draft.log.id];
    const change = changeBy(draft);
    return change ? [MARKS[change] + draft.log.id] : [];
  });
}

function changeBy(draft: Draft): Change | undefined {
  if (draft.events.length === 0 || !draft.log.run) return undefined;
  return draft.hasChangedState ? 'state' : 'events';
}
