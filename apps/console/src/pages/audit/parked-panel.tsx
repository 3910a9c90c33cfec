import { useState } from 'react';
import type { ParkedView } from '#contracts';
import { call, path, useApi } from '../../api/index.js';
import { ActionButton, Facts, Loaded, Notice, ReasonField, textIn, Value, When } from '../../ui/index.js';
import { Panel } from './panel.js';

const RESENDING: Record<ParkedView['kind'], string> = {
  reply: 'The coordinator reads the reply again.',
  command: 'The coordinator reads the command again.',
  task: "The task goes to its agent's queue again.",
  webhook: 'The webhook is called again.',
};

function Body({ message: { id, sensitive, body } }: { message: ParkedView }) {
  // Held here alone, so that it goes when the panel does.
  const [revealed, setRevealed] = useState<string>();
  async function reveal(form: FormData): Promise<void> {
    const reason = textIn(form, 'reason');
    setRevealed((await call<ParkedView>(path`/parked/${id}/reveal`, { body: { reason } })).body);
  }
  if (sensitive && revealed === undefined) {
    const action = (
      <ActionButton label="Reveal" role="operator" title="Reveal this message" verb="Reveal" act={reveal}>
        <ReasonField />
      </ActionButton>
    );
    return (
      <Notice tone="frozen" action={action}>
        Its body may hold personal data, and is masked.
      </Notice>
    );
  }
  return (
    <>
      {sensitive && (
        <Notice tone="frozen" action={<button onClick={() => setRevealed(undefined)}>Mask again</button>}>
          This reveal was recorded.
        </Notice>
      )}
      <Value label="Body" value={revealed ?? body} isText />
    </>
  );
}

/** @param onClose Is told what became of the message, if it has left the list. */
export function ParkedPanel({ id, onClose }: { id: string; onClose: (outcome?: string) => void }) {
  const settle = (route: string, method: 'POST' | 'DELETE', outcome: string) => async () => {
    await call(route, { method });
    onClose(outcome);
  };
  return (
    <Panel title="Parked message" onClose={() => onClose()}>
      <Loaded query={useApi<ParkedView>(path`/parked/${id}`, { isLive: false })} what="this message">
        {(message) => (
          <>
            <Facts
              of={{
                Kind: message.kind,
                Code: <code>{message.error.code}</code>,
                Why: message.error.message,
                Parked: <When at={message.parkedAt} />,
              }}
            />
            <Body message={message} />
            <div className="row">
              <ActionButton
                label="Resend"
                role="operator"
                title="Resend this message"
                verb="Resend"
                act={settle(
                  path`/parked/${id}/resend`,
                  'POST',
                  'It was sent again. If it fared no better, it is back at the top of the list.',
                )}
              >
                <p>{RESENDING[message.kind]} Mend the cause first, or it will be parked anew.</p>
              </ActionButton>
              <ActionButton
                label="Drop"
                className="danger"
                role="operator"
                title="Drop this message"
                verb="Drop"
                act={settle(path`/parked/${id}`, 'DELETE', 'It was dropped.')}
              >
                <p>It is deleted for good, and can't be resent.</p>
              </ActionButton>
            </div>
          </>
        )}
      </Loaded>
    </Panel>
  );
}
