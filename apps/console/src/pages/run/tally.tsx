import type { StepState } from '#contracts';
import { count, TONE_OF } from '../../ui/index.js';

type Tally = [StepState, number][];

export const tallyInWords = (tally: Tally): string =>
  tally.map(([state, number]) => `${count(number)} ${state}`).join(', ');

/** Put the words beside it. */
export const TallyBar = ({ tally }: { tally: Tally }) => (
  <span className="run-tally">
    {tally.map(([state, number]) => (
      <span key={state} data-tone={TONE_OF[state]} style={{ flexGrow: number }} />
    ))}
  </span>
);
