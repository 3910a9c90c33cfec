import type { Revealed } from '#contracts';
import { call } from '../../api/index.js';
import { ActionButton, ReasonField, textIn } from '../../ui/index.js';
import { routeOf, type RunProps } from './controls.js';

/** The answer goes to `onRevealed` alone, and into no cache. */
export function Reveal({ run, onRevealed }: RunProps & { onRevealed: (answer: Revealed) => void }) {
  if (!run.sensitive || run.erasedAt) return null;
  const reveal = async (form: FormData): Promise<void> =>
    onRevealed(await call<Revealed>(`${routeOf(run)}/reveal`, { body: { reason: textIn(form, 'reason') } }));
  return (
    <ActionButton label="Reveal" role="reviewer" title="Reveal sensitive fields" verb="Reveal" act={reveal}>
      <p>The run's trace will say that you saw them. They are masked again when you leave this page.</p>
      <ReasonField />
    </ActionButton>
  );
}
