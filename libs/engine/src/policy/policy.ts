import type { Limits } from '#contracts';
import { type Catalog, EMPTY_CATALOG, type WebhookEvent } from '#definitions';
import type { Documents } from '../playbooks/playbook.js';
import type { Validation } from '../playbooks/validations.js';
import { NO_TRIALS, type Trials } from '../routes/trials.js';
import type { Freeze } from './freezes.js';
import type { Worlds } from './worlds.js';

/** A breaker that is not closed. It is open until `untilMs`, and half-open from then on. */
export interface Trip {
  seq: number;
  untilMs: number;
  cooldownMs: number;
  /** The failure that opened it. */
  code: string;
  run?: string | undefined;
}

/** A boundary that a person was asked about: first the question's run, then until when a refusal sheds work. */
export type Escalation = { run: string; tripped: string[] } | { shedUntilMs: number };

/** What every decision in a namespace may depend on. It is immutable, and each commit is guarded by its version. */
export interface Policy {
  readonly seq: number;
  readonly catalog: Catalog;
  readonly breakers: ReadonlyMap<string, Trip>;
  /** When each agent's breaker last changed. Calls that began earlier don't count. */
  readonly windowsFromMs: ReadonlyMap<string, number>;
  readonly escalations: ReadonlyMap<string, Escalation>;
  /** By `freezeKey`. */
  readonly freezes: ReadonlyMap<string, Freeze>;
  readonly worlds: Worlds;
  readonly trials: Trials;
  readonly documents: Documents;
  /** By workflow: the latest. */
  readonly validations: ReadonlyMap<string, Validation>;
  /** By id: the freezes, standing or not, whose evidence is not sealed yet. */
  readonly unsealed: ReadonlyMap<string, Freeze>;
  /** The last event that lifted a freeze. */
  readonly liftedSeq: number;
}

export const EMPTY_POLICY: Policy = {
  seq: 0,
  catalog: EMPTY_CATALOG,
  breakers: new Map(),
  windowsFromMs: new Map(),
  escalations: new Map(),
  freezes: new Map(),
  worlds: { sources: new Map(), reloads: new Map(), builds: new Map(), drifts: new Map() },
  trials: NO_TRIALS,
  documents: {},
  validations: new Map(),
  unsealed: new Map(),
  liftedSeq: 0,
};

export interface NamespaceLimits {
  maxOpenRuns: number;
  maxOpenRunsPerKey: number | undefined;
  maxBytes: number;
  retentionMs: number;
}

export function namespaceLimits(policy: Policy, limits: Limits): NamespaceLimits {
  const [own] = policy.catalog.Namespace.values();
  return {
    maxOpenRuns: own?.maxOpenRuns ?? limits.maxOpenRuns,
    maxOpenRunsPerKey: own?.maxOpenRunsPerKey,
    maxBytes: own?.maxBytes ?? limits.maxNamespaceBytes,
    retentionMs: own?.retentionMs ?? limits.retentionMs,
  };
}

const ABOUT_A_RUN = new Set<WebhookEvent>([
  'run-closed',
  'review-opened',
  'review-reminder',
  'drift-detected',
  'watch-tripped',
]);

/** The webhooks that want this event. Undefined when none does. */
export function webhooksFor(
  { catalog }: Policy,
  event: WebhookEvent,
  workflow?: string,
): string[] | undefined {
  if (catalog.Webhook.size === 0) return undefined;
  const isAboutRun = ABOUT_A_RUN.has(event);
  const names = [...catalog.Webhook.values()]
    .filter(
      ({ events, workflows }) =>
        events.includes(event) && (!isAboutRun || (workflows?.includes(workflow ?? '') ?? true)),
    )
    .map(({ name }) => name);
  return names.length > 0 ? names : undefined;
}
