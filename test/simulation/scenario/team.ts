import type { Limits } from '#contracts';
import type { Dice } from '../dice.js';
import type { Document } from './workflows.js';

/** They do no step's own work, so that they can verify any. The second is also everybody's advisor. */
export const VERIFIERS = ['judge', 'sage'] as const;
const ADVISOR = VERIFIERS[1];

/** Every held-out check has this word, and so has all that a verifier says. */
export const SECRET = 'shibboleth';

/** A subscription starts this workflow for each message on this topic, and its task publishes another. */
export const ECHO = 'echo';

const THEMES = [
  'vote',
  'verify',
  'crew',
  'cycle',
  'delegation',
  'mail',
  'threads',
  'contracts',
  'medley',
] as const;

/** What a seed has most of. Chance alone would seldom take one pattern through all its endings. */
export type Theme = (typeof THEMES)[number];

/** Seeds take the themes in turn. In every third, each agent works alone. */
export const themeOf = (seed: number): Theme | undefined =>
  seed % 3 === 0 ? undefined : THEMES[(seed - Math.floor(seed / 3)) % THEMES.length];

/** What the agents of one seed have besides their tasks. */
export interface Team {
  theme: Theme;
  hasBoards: boolean;
  hasContract: boolean;
  subscriptions: { name: string; topic: string; agent?: string; workflow?: string }[];
}

/** How one agent stands to the others. */
export interface Ties {
  roster?: string[] | undefined;
  delegationDepth?: number | undefined;
  advisor?: string | undefined;
  mailbox?: true | undefined;
  maxThreads?: number | undefined;
}

export function drawTeam(dice: Dice, theme: Theme, workers: string[]): Team {
  const hasBoards =
    theme === 'mail' ||
    theme === 'threads' ||
    dice.chance(theme === 'medley' || theme === 'delegation' ? 0.5 : 0.1);
  const news = dice.some(workers, 0.5).map((agent) => ({
    name: `${agent}-news`,
    topic: dice.pick(['news.#', 'news.*', '*.good']),
    agent,
  }));
  const echo = dice.some([{ name: ECHO, topic: ECHO, workflow: ECHO }], 0.3);
  return {
    theme,
    hasBoards,
    hasContract: theme === 'contracts' || dice.chance(theme === 'medley' ? 0.5 : 0.1),
    subscriptions: hasBoards ? [...news, ...echo] : [],
  };
}

export function drawTies(dice: Dice, { hasBoards }: Team, workers: string[]): Ties {
  const roster = [...new Set([dice.pick(workers), ...dice.some([...workers, VERIFIERS[0]], 0.4)])];
  return {
    roster: dice.maybe(0.85, roster),
    delegationDepth: dice.maybe(0.5, 2),
    advisor: dice.maybe(0.7, ADVISOR),
    mailbox: dice.maybe(hasBoards ? 0.8 : 0, true),
    maxThreads: dice.maybe(hasBoards ? 0.7 : 0, dice.between(1, 2)),
  };
}

/** Low enough that an agent which never stops meets them within a few tasks. */
export const drawTeamLimits = (dice: Dice): Partial<Limits> => ({
  maxHops: dice.between(2, 4),
  cycleRounds: 2,
  maxTaskRequests: dice.between(2, 3),
  maxTaskCalls: 4,
  maxMailboxMessages: dice.pick([2, 20]),
  mailTtlMs: dice.pick([3000, 8000]),
  ...(dice.chance(0.5) && { reviewTtlMs: 6000 }),
});

/** The subscriptions, and the workflow that one of them starts, whose task may be in a child run. */
export function topicDocuments(dice: Dice, { subscriptions }: Team, workers: string[]): Document[] {
  const documents = subscriptions.map((subscription) => ({ kind: 'Subscription', ...subscription }));
  if (!subscriptions.some(({ workflow }) => workflow)) return documents;
  const steps = { [ECHO]: { agent: dice.pick(workers) } };
  return [
    ...documents,
    { kind: 'Workflow', name: 'shout', steps },
    { kind: 'Workflow', name: ECHO, steps: dice.pick([steps, { within: { workflow: 'shout' } }]) },
  ];
}
