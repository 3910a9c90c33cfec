import { type Effect, Payload, Refusal } from '#contracts';
import { type Definition, definitionsOf } from '#definitions';
import { instanceNews } from '../deviations/instances.js';
import { INCIDENTS_LOG, POLICY_LOG, scheduleLog, trialLog } from '../logs.js';
import { commanding, type Event, type Machine, type Outgoing, refused, stamped } from '../machine.js';
import { storedTrials } from '../routes/trials.js';
import { boundaryOf, trippedUntilMs } from './barriers.js';
import { definitionsPayload, policyFacts } from './decide.js';
import { definitionsIn, evolvePolicy, type PolicyFact } from './events.js';
import { driftAlert } from './fleet-drift.js';
import { freezeMessages, holding, sealing } from './freezes.js';
import { EMPTY_POLICY, type Policy } from './policy.js';
import { question } from './questions.js';
import { reloadDeadlines, reloadQuestion } from './reloads.js';
import { storedWorlds } from './worlds.js';

export const policyMachine: Machine<Policy, PolicyFact> = {
  empty: () => EMPTY_POLICY,

  decide(policy, command, context) {
    const facts = policyFacts(policy, command, context);
    if (facts instanceof Refusal) return refused(facts);
    const events = stamped(facts, policy.seq, context);
    if (events.length === 0 && command.type !== 'tick') return { events };
    // A boundary's hold ends with time alone, and its gates must then be worked again.
    const after = events.reduce(evolvePolicy, policy);
    const guarded =
      command.type === 'tick' ? [...after.catalog.Boundary.values()].flatMap(({ agents }) => agents) : [];
    return {
      events,
      effects: [...wakingGates(guarded), { type: 'reset-timer', atMs: nextRelease(after, context.now) }],
    };
  },

  evolve: evolvePolicy,
  effects: policyEffects,

  render(policy, key) {
    const [kind, name = '', , webhook = ''] = key.split(':');
    if (kind === 'sync') return commanding(scheduleLog(name), { type: 'sync-schedule' });
    if (kind === 'drift') return driftAlert(policy, name, webhook);
    if (kind === 'deviations') return instanceNews(policy, name);
    if (kind === 'withdraw')
      return commanding(name, { type: 'cancel', reason: 'The agent has reloaded after all.' });
    if (kind === 'ask-reload') return reloadQuestion(policy, name);
    if (kind === 'tell') return commanding(name, { type: 'tick' });
    if (kind === 'end-trial') return commanding(trialLog(Number(name)), { type: 'tick' });
    if (kind === 'hold') return holding(policy, name);
    if (kind === 'seal') return sealing(policy, name);
    return kind === 'trip' ? tripReport(policy, name) : boundaryQuestion(policy, name);
  },

  snapshot: ({
    catalog,
    breakers,
    windowsFromMs,
    escalations,
    freezes,
    unsealed,
    liftedSeq,
    worlds,
    trials,
    documents,
    validations,
  }) => ({
    type: 'policy-restated',
    data: {
      definitions: definitionsPayload(definitionsOf(catalog)),
      breakers: [...breakers],
      windowsFromMs: [...windowsFromMs],
      escalations: [...escalations],
      freezes: [...freezes],
      worlds: storedWorlds(worlds),
      trials: storedTrials(trials),
      documents: Payload.of(documents),
      validations: [...validations.values()],
      unsealed: [...unsealed],
      liftedSeq,
    },
  }),
};

const wakingGates = (agents: Iterable<string>): Effect[] =>
  [...new Set(agents)].map((agent) => ({ type: 'wake-gate', agent }));

function nextRelease(policy: Policy, now: number): number | undefined {
  const ends = [
    ...reloadDeadlines(policy).map((untilMs) => Math.max(untilMs, now + 1)),
    ...[...policy.catalog.Boundary.values()].map((boundary) => trippedUntilMs(policy, boundary)),
    ...[...policy.escalations.values()].map((escalation) =>
      'run' in escalation ? 0 : escalation.shedUntilMs,
    ),
  ].filter((endMs) => endMs > now);
  return ends.length > 0 ? Math.min(...ends) : undefined;
}

function policyEffects(policy: Policy, event: Event<PolicyFact>): Effect[] {
  const { type, data, seq } = event;
  const send = (kind: string, name: string): Effect => ({ type: 'send', key: `${kind}:${name}:${seq}` });
  const changing = ({ kind, name }: Pick<Definition, 'kind' | 'name'>): Effect[] =>
    kind === 'Schedule' ? [send('sync', name)] : [];
  const allGates = (): Effect[] => wakingGates(policy.catalog.Agent.keys());
  const gatesAround = (agent: string): Effect[] => wakingGates(boundaryOf(policy, agent)?.agents ?? [agent]);
  switch (type) {
    case 'definitions-applied': {
      const definitions = definitionsIn(data.definitions);
      const isWide = definitions.some(({ kind }) => kind === 'Boundary' || kind === 'RateLimit');
      const agents = definitions.filter(({ kind }) => kind === 'Agent').map(({ name }) => name);
      return [...definitions.flatMap(changing), ...(isWide ? allGates() : wakingGates(agents))];
    }
    case 'definition-removed':
      return data.kind === 'Boundary' ? allGates() : changing(data);
    case 'breaker-opened':
      return [send('trip', data.agent), ...gatesAround(data.agent)];
    case 'breaker-closed':
      return gatesAround(data.agent);
    case 'boundary-escalated':
      return [send('ask', data.boundary)];
    case 'boundary-resolved':
      return wakingGates(policy.catalog.Boundary.get(data.boundary)?.agents ?? []);
    case 'freeze-imposed':
    case 'freeze-lifted':
      if (data.scope === 'run') return freezeMessages(event, seq);
      return [
        ...freezeMessages(event, seq),
        ...(data.scope === 'agent' ? wakingGates([data.target]) : allGates()),
      ];
    case 'reload-failed':
      return [send('ask-reload', data.agent)];
    case 'reload-ended':
      return [
        ...wakingGates([data.agent]),
        ...(data.question === undefined ? [] : [send('withdraw', data.question)]),
      ];
    case 'instances-drifted':
      return [
        send('deviations', data.agent),
        ...(data.webhooks ?? []).map((webhook): Effect => ({
          type: 'send',
          key: `drift:${data.agent}:${seq}:${webhook}`,
        })),
      ];
    case 'instances-agreed':
      return [send('deviations', data.agent)];
    case 'trial-abandoned':
      return [send('end-trial', String(data.trial))];
    case 'trial-started':
    case 'trial-completed':
    case 'trial-retired':
    case 'trial-promoted':
    case 'family-begun':
    case 'workflow-validated':
    case 'freeze-sealed':
    case 'source-published':
    case 'reload-requested':
    case 'builds-changed':
    case 'policy-restated':
      return [];
  }
}

function tripReport(policy: Policy, agent: string): Outgoing | undefined {
  const trip = policy.breakers.get(agent);
  if (!trip) return undefined;
  const { seq, code, run } = trip;
  const id = `${POLICY_LOG}:${seq}`;
  return commanding(INCIDENTS_LOG, {
    type: 'failure-report',
    id,
    agent,
    code,
    run,
    affectedAgents: [],
    boundaryBreach: false,
  });
}

function boundaryQuestion(policy: Policy, boundary: string): Outgoing | undefined {
  const escalation = policy.escalations.get(boundary);
  if (!escalation || !('run' in escalation)) return undefined;
  return question('boundary-tripped', escalation.run, boundary, { boundary, tripped: escalation.tripped });
}
