import type { FreezeView, Json } from '#contracts';

/** What each question of Muster's own is given as its input, by its reason. */
interface Questions {
  'boundary-tripped': { boundary: string; tripped: string[] };
  'reload-failed': { agent: string; message: string };
  'freeze-expired': FreezeView;
}

const MESSAGES: { [Reason in keyof Questions]: (about: Questions[Reason]) => string } = {
  'boundary-tripped': ({ boundary, tripped }) =>
    `The boundary ${boundary} holds all its agents, since breakers have opened: ${tripped.join(', ')}.`,
  'reload-failed': ({ agent, message }) => `${agent} is paused, and did not reload: ${message}`,
  'freeze-expired': ({ id, scope, target }) =>
    `The freeze ${id} of the ${scope === 'namespace' ? scope : `${scope} ${target}`} is past its TTL.`,
};

/** Names what is asked about, which the run's own name does not. */
export const messageOfQuestion = (reason: string, about: Json): string | undefined =>
  Object.hasOwn(MESSAGES, reason) ? MESSAGES[reason as keyof Questions](about as never) : undefined;
