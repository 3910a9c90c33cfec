import { isClosedState, needsPerson, type RunView } from '#contracts';
import { type Run, runView } from '#engine';
import type { Space } from '../commit/space.js';
import type { Patience } from './patience.js';

/** A wait for a run to come to rest: closed, or in need of a person. */
export interface Vigil {
  /** Gives the view, if the wait is over. */
  look: (run: Run) => RunView | undefined;
  /** To be called once the run has been looked at. */
  outcome: () => Promise<RunView>;
  end: () => void;
}

/** A commit of this coordinator's shows it the run. Only for another's does it have to `read`. */
export function keepVigil(
  { name, commons }: Space,
  id: string,
  patience: Patience,
  read: (look: Vigil['look']) => Promise<RunView | undefined>,
): Vigil {
  let view: RunView | undefined;
  const look = (run: Run): RunView | undefined => {
    if (isClosedState(run.state) || needsPerson(run.state) || patience.isOver) view ??= runView(run);
    return view;
  };
  const isWorthWaking = (run: Run): boolean => look(run) !== undefined;
  const watch = commons.changes.watch(name, id, { changes: ['state'], isWorthWaking });
  const stopListening = patience.onEnd(() => watch.wake());
  const next = async (): Promise<RunView | undefined> => {
    await watch.next();
    return view ?? read(look);
  };
  return {
    look,
    async outcome() {
      let outcome = view;
      while (!outcome) outcome = await next();
      return outcome;
    },
    end() {
      stopListening();
      watch.close();
    },
  };
}
