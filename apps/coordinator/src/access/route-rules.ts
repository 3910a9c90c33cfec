import type {
  ActionDetails,
  Applied,
  Erased,
  FreezeScope,
  Imported,
  NewToken,
  Page,
  Role,
  RunSummary,
  TrialView,
} from '#contracts';
import { PROTOCOL_RULES } from './protocol-rules.js';

/** Who may call a route, and what is recorded of it. */
export interface RouteRule {
  /**
   * The least role, in the request's namespace. With `any` one will do, and with `none` a valid token does. A route
   * that is `open` asks for no API token and has no caller, so it must make its own checks.
   */
  role: Role | 'any' | 'none' | 'open';
  /** A submitter may too, for its own run: the one in the path's `:id`, or else in `?run`. */
  own?: 'run' | 'root-run';
  /** It shows or changes what all namespaces share, so the caller must reach them all. */
  isFleetWide?: true;
  /** It can set off work that carries none of the caller's limits, so the caller must have none. */
  isUnlimited?: true;
  /** `?token` can stand for the bearer token, if it was made for the run in the path. */
  takesStreamToken?: true;
  /** Query flags that need a higher role. */
  flags?: Record<string, Role>;
  /** Its name in the record of actions. The path's parameters are its target. */
  action?: string;
  /** The fleet's record has it, though a caller of one namespace may take it. */
  isFleetAction?: true;
  /** The fields of the JSON body that are recorded. Never one that can hold a payload. */
  fields?: string[];
  summarise?: (answer: never) => ActionDetails;
}

const VIEW: RouteRule = { role: 'viewer' };
const VIEW_OWN: RouteRule = { role: 'viewer', own: 'run' };
const OPERATE_FLEET: RouteRule = { role: 'operator', isFleetWide: true };

const freezing = (scope: FreezeScope): RouteRule => ({
  role: 'operator',
  action: `freeze-${scope}`,
  fields: ['reason', 'ttl', 'interrupt'],
});
const resuming = (scope: FreezeScope): RouteRule => ({
  role: 'operator',
  action: `resume-${scope}`,
  fields: ['reason'],
});

function changes({ items }: Pick<Page<Applied>, 'items'>): ActionDetails {
  const named = (wanted: Applied['change']): string | undefined =>
    items.flatMap(({ kind, name, change }) => (change === wanted ? `${kind}/${name}` : [])).join(' ') ||
    undefined;
  return { definitions: items.length, created: named('created'), updated: named('updated') };
}

/** Every route of the API. A coordinator that has any other does not start. */
export const ROUTE_RULES: Record<string, RouteRule | undefined> = {
  // They are the same for every fleet, and editors have no token.
  'GET /v1/schemas/:name': { role: 'open' },

  'GET /v1/whoami': { role: 'none' },
  'GET /v1/tokens': { role: 'admin' },
  'POST /v1/tokens': {
    role: 'admin',
    action: 'create-token',
    isFleetAction: true,
    fields: ['name'],
    summarise: ({ id, roles, namespaces }: NewToken) => ({
      id,
      roles: roles.join(' '),
      namespaces: namespaces.join(' '),
    }),
  },
  'DELETE /v1/tokens/:token': { role: 'admin', action: 'revoke-token', isFleetAction: true },
  'GET /v1/actions': { role: 'operator' },
  'GET /v1/fleet/actions': OPERATE_FLEET,

  'GET /v1/definitions': { role: 'any' },
  'GET /v1/contracts': { role: 'any' },
  'POST /v1/definitions': { role: 'admin', isUnlimited: true, action: 'apply', summarise: changes },
  'DELETE /v1/definitions/:kind/:name': { role: 'admin', action: 'remove' },
  'GET /v1/schedules': VIEW,

  'GET /v1/routes': VIEW,
  'GET /v1/audit/routes': VIEW,
  'POST /v1/routes/:name/promote': {
    role: 'operator',
    action: 'promote',
    fields: ['reason', 'override'],
    summarise: ({ trial, candidate }: TrialView) => ({ trial, candidate }),
  },
  'POST /v1/audit/routes/begin-family': { role: 'admin', action: 'begin-family', fields: ['reason'] },
  // A playbook holds the checks that are held out from viewers.
  'POST /v1/playbooks/export': { role: 'operator', action: 'export-playbook', fields: ['workflow'] },
  'POST /v1/playbooks/import': {
    role: 'admin',
    isUnlimited: true,
    action: 'import-playbook',
    summarise: (imported: Imported) => ({ ...changes(imported), hash: imported.hash }),
  },
  'GET /v1/validations': VIEW,
  // Its caller must also be able to start the runs. It records its own action.
  'POST /v1/validations': { role: 'operator' },

  'GET /v1/skills': { role: 'submitter' },
  'POST /v1/runs': { role: 'submitter' },
  // Each item is checked as its own call would be.
  'POST /v1/runs/batch': { role: 'any' },
  'GET /v1/runs': VIEW,
  'GET /v1/runs/stale': VIEW,
  'GET /v1/runs/search': VIEW,
  'GET /v1/passages': VIEW,
  'GET /v1/runs/:id': VIEW_OWN,
  'GET /v1/runs/:id/verify': VIEW_OWN,
  'GET /v1/runs/:id/tasks': VIEW_OWN,
  'GET /v1/runs/:id/events': { ...VIEW_OWN, flags: { heldOut: 'operator' } },
  'GET /v1/runs/:id/stream': { ...VIEW_OWN, takesStreamToken: true },
  'POST /v1/runs/:id/stream-token': VIEW_OWN,
  'POST /v1/runs/:id/signals/:name': { role: 'operator', own: 'run' },
  // By canceling a child run, a submitter could skip a part of its workflow.
  'POST /v1/runs/:id/cancel': { role: 'operator', own: 'root-run', action: 'cancel', fields: ['reason'] },
  'POST /v1/runs/:id/interrupt': { role: 'operator', action: 'interrupt', fields: ['reason', 'step'] },
  'POST /v1/runs/cancel': {
    role: 'operator',
    action: 'bulk-cancel',
    fields: ['reason', 'state', 'workflow', 'agent', 'olderThan', 'dryRun'],
    summarise: ({ items }: Page<RunSummary>) => ({ runs: items.length }),
  },

  'POST /v1/blobs': { role: 'submitter' },
  // A blob's id is its key: only who has been shown a payload with it can ask.
  'GET /v1/blobs/:blob': { role: 'any' },
  'POST /v1/attempts/:attempt/blobs': { role: 'open' },
  'GET /v1/attempts/:attempt/blobs/:blob': { role: 'open' },

  'GET /v1/runs/:id/explain': VIEW_OWN,
  'GET /v1/runs/:id/timing': VIEW_OWN,
  'GET /v1/runs/:id/outline': VIEW_OWN,
  'GET /v1/runs/:id/step': VIEW_OWN,
  'GET /v1/runs/:id/sequence': VIEW_OWN,
  'GET /v1/workflows/:name/bottlenecks': VIEW,
  'GET /v1/workflows/:name/graph': VIEW,
  'GET /v1/handoffs': VIEW,
  'GET /v1/runs/:id/export': VIEW_OWN,
  'POST /v1/runs/:id/rewind': {
    role: 'operator',
    action: 'rewind',
    fields: ['reason', 'step', 'event', 'consent', 'dryRun'],
    summarise: ({ id }: Partial<RunSummary>) => ({ rewoundAs: id }),
  },
  'POST /v1/recall': {
    role: 'operator',
    action: 'recall',
    fields: ['reason', 'source', 'version', 'rewind', 'consent'],
    summarise: ({ items }: Page<RunSummary>) => ({ runs: items.length }),
  },

  'GET /v1/reviews': VIEW_OWN,
  'GET /v1/reviews/:id': VIEW,
  'POST /v1/reviews/:id/decision': {
    role: 'reviewer',
    action: 'decide-review',
    fields: ['reason', 'verdict'],
  },

  'GET /v1/freezes': VIEW,
  'POST /v1/runs/:id/freeze': freezing('run'),
  'POST /v1/runs/:id/resume': resuming('run'),
  'POST /v1/agents/:name/freeze': freezing('agent'),
  'POST /v1/agents/:name/resume': resuming('agent'),
  'POST /v1/namespace/freeze': freezing('namespace'),
  'POST /v1/namespace/resume': resuming('namespace'),
  'GET /v1/runs/:id/controls': VIEW_OWN,
  'POST /v1/runs/:id/takeover': {
    role: 'operator',
    action: 'take-over',
    fields: ['step', 'action', 'agent'],
  },
  'POST /v1/runs/:id/takeover/compare': { role: 'operator', action: 'compare-takeover' },
  'POST /v1/runs/:id/takeover/close': { role: 'operator', action: 'close-takeover', fields: ['reason'] },
  'GET /v1/evidence': VIEW,
  'GET /v1/evidence/key': VIEW,
  'GET /v1/evidence/:freeze': VIEW,

  'GET /v1/agents': VIEW,
  'GET /v1/agents/:name': VIEW,
  'POST /v1/agents/:name/reset-breaker': { role: 'operator', action: 'reset-breaker' },
  'POST /v1/agents/:name/drain': { role: 'operator', action: 'drain', fields: ['build', 'undo'] },
  'GET /v1/sources': VIEW,
  'POST /v1/sources': { role: 'operator', action: 'publish-source', fields: ['name', 'version'] },
  'GET /v1/drift': VIEW,
  'GET /v1/deviations': VIEW,
  'GET /v1/deviations/export': VIEW,
  'GET /v1/deviations/:id': VIEW,
  'POST /v1/deviations/:id/resolve': { role: 'operator', action: 'resolve-deviation' },
  'POST /v1/deviations/:id/assign': { role: 'operator', action: 'assign-deviation', fields: ['owner'] },
  // Not for a submitter, since its baseline is made of others' runs.
  'GET /v1/runs/:id/leaks': VIEW,
  'GET /v1/audit/leaks': VIEW,
  'GET /v1/audit/tools': VIEW,
  'GET /v1/boundaries': VIEW,
  'GET /v1/incidents': VIEW,
  'GET /v1/status': VIEW,
  'GET /v1/activity': VIEW,
  'GET /v1/doctor': OPERATE_FLEET,
  'GET /v1/parked': OPERATE_FLEET,
  'GET /v1/parked/:id': OPERATE_FLEET,
  'POST /v1/parked/:id/resend': { ...OPERATE_FLEET, action: 'resend-parked' },
  'DELETE /v1/parked/:id': { ...OPERATE_FLEET, action: 'drop-parked' },

  'POST /v1/runs/:id/reveal': { role: 'reviewer', action: 'reveal', fields: ['reason'] },
  'POST /v1/parked/:id/reveal': { ...OPERATE_FLEET, action: 'reveal-parked', fields: ['reason'] },
  'POST /v1/runs/:id/erase': { role: 'admin', action: 'erase-run', fields: ['reason'] },
  'POST /v1/erasures': {
    role: 'admin',
    action: 'erase',
    fields: ['reason'],
    summarise: (erased: Erased) => ({ ...erased }),
  },
  'GET /v1/keys': OPERATE_FLEET,
  'POST /v1/keys/rotate': { role: 'admin', isFleetWide: true, action: 'rotate-keys' },

  'POST /v1/mail': { role: 'submitter', isUnlimited: true },
  'GET /v1/mailboxes': VIEW,
  'GET /v1/mailboxes/:address/messages': VIEW,
  'POST /v1/mailboxes/:address/read': { role: 'operator', action: 'mark-mail-read', fields: ['through'] },
  'POST /v1/topics': { role: 'submitter', isUnlimited: true },
  'GET /v1/topics': VIEW,
  'GET /v1/subscriptions': VIEW,
  'GET /v1/subscriptions/:name/messages': VIEW,
  'GET /v1/subscriptions/:name/rejected': VIEW,
  'POST /v1/subscriptions/:name/read': {
    role: 'operator',
    action: 'mark-subscription-read',
    fields: ['through'],
  },
  'GET /v1/agents/:agent/threads': VIEW,
  'GET /v1/agents/:agent/threads/:name': VIEW,
  'POST /v1/agents/:agent/threads/:name/archive': { role: 'operator', action: 'archive-thread' },
};

/** Fastify answers HEAD by the route for GET. */
export const routeName = (method: string, template: string): string =>
  `${method === 'HEAD' ? 'GET' : method} ${template}`;

export function ruleOf(route: string): RouteRule {
  const rule = ROUTE_RULES[route] ?? PROTOCOL_RULES[route];
  if (!rule) throw new Error(`The route ${route} has no rule. Say in route-rules.ts who may call it.`);
  return rule;
}

export const isOpen = (route: string | undefined): boolean =>
  route !== undefined && ruleOf(route).role === 'open';
