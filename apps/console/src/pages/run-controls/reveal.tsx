import type { Revealed } from '#contracts';
import { call } from '../../api/index.js';
import { ActionButton, ReasonField, textIn } from '../../ui/index.js';
import { routeOf, type RunProps } from './controls.js';

/** Each page of 1,000 events is a reveal of its own in the trace. Events after these stay masked. */
const MAX_PAGES = 10;

async function reveal(route: string, reason: string): Promise<Revealed> {
  let answer = await call<Revealed>(route, { body: { reason } });
  for (let page = 1; page < MAX_PAGES && answer.events.next !== null; page++) {
    const more = await call<Revealed>(route, { body: { reason, after: answer.events.next } });
    answer = { ...more, events: { ...more.events, items: answer.events.items.concat(more.events.items) } };
  }
  return answer;
}

/** The answer goes to `onRevealed` alone, and into no cache. */
export function Reveal({ run, onRevealed }: RunProps & { onRevealed: (answer: Revealed) => void }) {
  if (!run.sensitive || run.erasedAt) return null;
  const act = async (form: FormData): Promise<void> =>
    onRevealed(await reveal(`${routeOf(run)}/reveal`, textIn(form, 'reason')));
  return (
    <ActionButton label="Reveal" role="reviewer" title="Reveal sensitive values" verb="Reveal" act={act}>
      <p>The run's trace will say that you saw them. They are masked again when you leave this page.</p>
      <ReasonField />
    </ActionButton>
  );
}
