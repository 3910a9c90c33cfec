import { call, path } from '../../api/index.js';
import { ActionButton } from '../../ui/index.js';

export const ResetBreaker = ({ agent }: { agent: string }) => (
  <ActionButton
    label="Reset breaker"
    role="operator"
    title={`Reset the breaker of ${agent}`}
    verb="Reset"
    act={() => call(path`/agents/${agent}/reset-breaker`, { method: 'POST' })}
  >
    <p>
      The tasks that wait go to {agent} at once, with no probe first. If the cause is not mended, they spend
      their attempts and the breaker opens again.
    </p>
  </ActionButton>
);
