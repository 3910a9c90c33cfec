import { didYouMean, quoted } from '#contracts';
import { cronFlaw, isTimeZone, TIME_ZONES } from '../cron.js';
import {
  DRIFT_ACTIONS,
  WEBHOOK_EVENTS,
  type AgentDefinition,
  type Definition,
  type DefinitionKind,
  type Rate,
} from '../definition.js';
import { addressees, brokerIdentity, grants, peers } from './authority.js';
import { contract, contractName, servedContracts } from './contract.js';
import { compact, map, type Field, type Keys, type Reader } from './field.js';
import { reportKind } from './kind.js';
import * as read from './readers.js';
import { route } from './route.js';
import { validationDemand } from './validation.js';
import { workflow } from './workflow.js';

const DEFAULT_TRIPS = 2;
const MAX_BREAKER_CALLS = 1000;
const MAX_DELEGATION_DEPTH = 8;

const topicPattern = read.matching(
  /^(?=.{1,255}$)(?:[\w-]+|[*#])(?:\.(?:[\w-]+|[*#])){0,15}$/,
  'up to 16 words with dots between, such as orders.*.paid, in which * stands for one word and # for any number',
);

function rate(keys: Keys): Rate {
  const tasksPerMinute = keys.optional('tasksPerMinute', read.count);
  const tokensPerMinute = keys.optional('tokensPerMinute', read.largeCount);
  if (!tasksPerMinute && !tokensPerMinute) keys.choose(['tasksPerMinute', 'tokensPerMinute']);
  return compact({ tasksPerMinute, tokensPerMinute });
}

const ownOrSharedRate: Reader<Rate | string> = (field) => {
  if (typeof field.value === 'string') return read.reference('RateLimit')(field);
  return field.isMap
    ? map(rate)(field)
    : field.expected("a RateLimit's name, or { tasksPerMinute, tokensPerMinute }", '');
};

const breakerSettings = map((keys) =>
  compact({
    failures: keys.optional('failures', read.whole(1, MAX_BREAKER_CALLS)),
    window: keys.optional('window', read.whole(1, MAX_BREAKER_CALLS)),
    cooldownMs: keys.optional('cooldown', read.duration),
    probes: keys.optional('probes', read.whole(1, MAX_BREAKER_CALLS)),
  }),
);

const breaker: Reader<AgentDefinition['breaker']> = (field) => {
  if (typeof field.value !== 'boolean') return breakerSettings(field);
  return field.value ? undefined : false;
};

const cron: Reader<string> = (field) => {
  if (typeof field.value !== 'string') return field.expected('a cron expression such as "0 9 * * 1-5"', '');
  const flaw = cronFlaw(field.value.trim());
  if (flaw) field.report(`${quoted(field.value)} is not a valid cron expression: ${flaw}.`);
  return field.value.trim();
};

const timezone: Reader<string> = (field) => {
  const zone = field.value;
  if (typeof zone !== 'string') return field.expected('a time zone such as Europe/Berlin', '');
  if (!isTimeZone(zone)) {
    const hint = didYouMean(zone, TIME_ZONES);
    field.report(`Unknown time zone ${quoted(zone)}.${hint || ' Use an IANA name, such as Europe/Berlin.'}`);
  }
  return zone;
};

/** Its messages never repeat the URL, which may hold a secret. */
const url: Reader<string> = (field) => {
  const text = typeof field.value === 'string' ? field.value : '';
  const parsed = /^https?:\/\/\S{1,2000}$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!parsed) field.report('Expected an http:// or https:// URL of up to 2000 characters.');
  else if (parsed.username || parsed.password) field.report('A URL must not hold credentials.');
  return text;
};

/** A new kind of document is one more entry. */
const KINDS: { [Kind in DefinitionKind]: (keys: Keys, name: string) => Extract<Definition, { kind: Kind }> } =
  {
    Agent: (keys, name) => ({
      kind: 'Agent',
      name,
      description: keys.optional('description', read.text),
      ceiling: keys.optional('ceiling', read.count),
      ceilingPerKey: keys.optional('ceilingPerKey', read.count),
      rate: keys.optional('rate', ownOrSharedRate),
      retriesPerMinute: keys.optional('retriesPerMinute', read.countOrZero),
      breaker: keys.optional('breaker', breaker),
      handshake: keys.optional('handshake', read.flag),
      roster: keys.optional('roster', read.roster),
      delegationDepth: keys.optional('delegationDepth', read.whole(1, MAX_DELEGATION_DEPTH)),
      advisor: keys.optional('advisor', read.reference('Agent')),
      mailbox: keys.optional('mailbox', read.flag),
      retrospective: keys.optional('retrospective', read.flag),
      onDrift: keys.optional('onDrift', read.oneOf(...DRIFT_ACTIONS)),
      rolloutGraceMs: keys.optional('rolloutGrace', read.durationOrZero),
      maxThreads: keys.optional('maxThreads', read.count),
      serves: keys.optional('serves', servedContracts),
      model: keys.optional('model', read.model),
      transport: keys.optional('transport', read.oneOf('grpc')),
      identity: keys.optional('identity', brokerIdentity),
      grants: keys.optional('grants', grants),
      mayHandOffTo: keys.optional('mayHandOffTo', peers),
      mayWriteTo: keys.optional('mayWriteTo', addressees),
      ...read.attemptOptions(keys),
    }),
    Workflow: workflow,
    Contract: contract,
    Route: route,
    Schedule(keys, name) {
      keys.choose(['workflow', 'agent']);
      return {
        kind: 'Schedule',
        name,
        cron: keys.required('cron', cron),
        timezone: keys.optional('timezone', timezone) ?? 'UTC',
        overlap: keys.optional('overlap', read.oneOf('skip', 'queue', 'replace', 'allow')) ?? 'skip',
        paused: keys.optional('paused', read.flag),
        workflow: keys.optional('workflow', read.reference('Workflow')),
        agent: keys.optional('agent', read.reference('Agent')),
        input: keys.optional('input', (field) => field.value) ?? null,
      };
    },
    Boundary(keys, name) {
      const agents = keys.required('agents', read.setOf(read.reference('Agent')));
      const trips = keys.optional('trips', read.whole(1, agents.length || Infinity));
      const policy = keys.optional('policy', read.oneOf('hold', 'shed', 'escalate')) ?? 'hold';
      return {
        kind: 'Boundary',
        name,
        agents,
        trips: trips ?? Math.min(DEFAULT_TRIPS, agents.length),
        policy,
      };
    },
    RateLimit: (keys, name) => ({ kind: 'RateLimit', name, ...rate(keys) }),
    Webhook: (keys, name) => ({
      kind: 'Webhook',
      name,
      url: keys.required('url', url),
      events: keys.optional('events', read.setOf(read.oneOf(...WEBHOOK_EVENTS))) ?? [...WEBHOOK_EVENTS],
      workflows: keys.optional('workflows', read.setOf(read.reference('Workflow'))),
    }),
    Subscription(keys, name) {
      keys.choose(['workflow', 'agent']);
      return {
        kind: 'Subscription',
        name,
        topic: keys.required('topic', topicPattern),
        workflow: keys.optional('workflow', read.reference('Workflow')),
        agent: keys.optional('agent', read.reference('Agent')),
      };
    },
    Namespace: (keys, name) => ({
      kind: 'Namespace',
      name,
      maxOpenRuns: keys.optional('maxOpenRuns', read.count),
      maxOpenRunsPerKey: keys.optional('maxOpenRunsPerKey', read.count),
      maxBytes: keys.optional('maxBytes', read.size),
      retentionMs: keys.optional('retention', read.duration),
      enforceTiers: keys.optional('enforceTiers', read.flag),
      requireGrpc: keys.optional('requireGrpc', read.flag),
      requireValidation: keys.optional('requireValidation', validationDemand),
    }),
  };

const isKind = (kind: unknown): kind is DefinitionKind =>
  typeof kind === 'string' && Object.hasOwn(KINDS, kind);

/** Undefined when not even its kind is known. */
export function readDocument(document: Field): Definition | undefined {
  const kind = document.find('kind')?.value;
  if (!isKind(kind)) {
    reportKind(document, Object.keys(KINDS));
    return undefined;
  }
  return map((keys) => {
    keys.required('kind', read.text);
    const name = keys.required('name', kind === 'Contract' ? contractName : read.name);
    return compact(KINDS[kind](keys, name));
  })(document);
}
