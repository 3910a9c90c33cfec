import { type Command, POLICY_LOG } from '#engine';
import type { Space } from '../commit/space.js';

/** Throws the refusal, if the policy gives one. */
export function changePolicy(space: Space, command: Command, actor: string | undefined): Promise<void> {
  return space.loop.execute(
    POLICY_LOG,
    command,
    ({ refusal }) => {
      if (refusal) throw refusal;
    },
    actor,
  );
}
