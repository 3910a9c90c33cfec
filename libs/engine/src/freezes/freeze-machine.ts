import type { Effect, Json, Limits } from '#contracts';
import type { Command, RunReport, StartRun } from '../commands.js';
import { derivedRunId, freezeLog, INDEX, POLICY_LOG } from '../logs.js';
import { commanding, type Context, type Event, type Machine, misdirected, stamped } from '../machine.js';
import { type Freeze, freezeView, isStanding } from '../policy/freezes.js';
import { webhooksFor } from '../policy/policy.js';
import { startOfQuestion } from '../policy/questions.js';
import { evidenceSummary, evolveFile, type FreezeFact, type FreezeFile } from './freeze-file.js';

export const freezeMachine: Machine<FreezeFile, FreezeFact> = {
  empty: () => ({ seq: 0 }),

  decide(file, command, context) {
    const own = factsFor(file, command, context);
    const due = dueIn(stamped(own, file.seq, context).reduce(evolveFile, file), context);
    const events = stamped([...own, ...due], file.seq, context);
    const atMs = nextDuty(events.reduce(evolveFile, file), context.limits);
    return { events, effects: [{ type: 'reset-timer', atMs }] };
  },

  evolve: evolveFile,

  effects: (file, event) => [...listings(file), ...messagesAfter(file, event)],

  render(file, key) {
    const { freeze } = file;
    const [kind, name = '', atMs] = key.split(':');
    if (!freeze) return undefined;
    if (kind === 'withdraw') {
      const start = questionAbout(freeze);
      return commanding(name, { type: 'cancel', reason: 'The freeze has been lifted.', start });
    }
    if (file.endedAtMs !== undefined) return undefined;
    if (kind === 'ask') return commanding(name, questionAbout(freeze));
    if (kind === 'remind')
      return {
        type: 'webhook',
        webhook: name,
        event: 'freeze-reminder',
        atMs: Number(atMs),
        data: about(freeze),
      };
    const { id, scope, target } = freeze;
    const reason = `A person approved the review in the run ${name}.`;
    return commanding(POLICY_LOG, { type: 'resume', scope, target, reason, id });
  },

  snapshot: ({ seq, ...data }) => ({ type: 'freeze-restated', data }),
};

function factsFor(file: FreezeFile, command: Command, context: Context): FreezeFact[] {
  switch (command.type) {
    case 'file-freeze': {
      const { freeze, evidence } = command;
      const facts: FreezeFact[] = file.freeze ? [] : [{ type: 'freeze-filed', data: { freeze } }];
      return evidence && !file.evidence ? [...facts, { type: 'evidence-sealed', data: { evidence } }] : facts;
    }
    case 'run-report':
      return hearAnswer(file, command, context);
    case 'tick':
      return [];
    default:
      return misdirected(command, 'a freeze');
  }
}

/** Only an approval resumes. After any other end the freeze stands for one more TTL, and a person is asked again. */
function hearAnswer(
  { freeze, question }: FreezeFile,
  { run, outcome }: RunReport,
  { now }: Context,
): FreezeFact[] {
  if (!freeze || !outcome || run !== question) return [];
  const askAtMs = outcome.state === 'completed' ? undefined : now + freeze.expiresAtMs - freeze.sinceMs;
  return [{ type: 'escalation-closed', data: { run, askAtMs } }];
}

function dueIn(file: FreezeFile, { policy, now, hlc, limits }: Context): FreezeFact[] {
  const { freeze, askAtMs = Infinity } = file;
  if (!freeze || file.endedAtMs !== undefined) return [];
  if (!isStanding(policy, freeze)) return [{ type: 'freeze-ended', data: {} }];
  const facts: FreezeFact[] = [];
  if (reminderAtMs(freeze, file, limits) <= now)
    facts.push({ type: 'freeze-reminded', data: { webhooks: webhooksFor(policy, 'freeze-reminder') } });
  if (askAtMs <= now)
    facts.push({ type: 'freeze-escalated', data: { run: derivedRunId(freezeLog(freeze.id), hlc) } });
  return facts;
}

/** After an outage, all the reminders that were missed make one. */
const reminderAtMs = ({ sinceMs }: Freeze, { remindedAtMs = sinceMs }: FreezeFile, limits: Limits): number =>
  remindedAtMs + limits.freezeReminderMs;

function nextDuty(file: FreezeFile, limits: Limits): number | undefined {
  const { freeze, endedAtMs, askAtMs = Infinity } = file;
  return freeze && endedAtMs === undefined
    ? Math.min(askAtMs, reminderAtMs(freeze, file, limits))
    : undefined;
}

/** Restates what should stand in the indexes and timers, for the audit. */
export function freezeHoldings(file: FreezeFile, limits: Limits, notBeforeMs: number): Effect[] {
  const atMs = nextDuty(file, limits);
  return [
    ...listings(file),
    ...(atMs === undefined ? [] : [{ type: 'wake', atMs: Math.max(atMs, notBeforeMs) } as const]),
  ];
}

function listings(file: FreezeFile): Effect[] {
  const { freeze, endedAtMs } = file;
  if (!freeze) return [];
  const member = freezeLog(freeze.id);
  return [
    { type: 'summarise', summary: JSON.stringify(evidenceSummary(freeze, file)) },
    { type: 'index', index: INDEX.freezes, member, score: freeze.id },
    ...(endedAtMs === undefined
      ? []
      : [{ type: 'index', index: INDEX.endedFreezes, member, score: endedAtMs } as const]),
  ];
}

function messagesAfter({ question }: FreezeFile, { type, data, at }: Event<FreezeFact>): Effect[] {
  const send = (...parts: (string | number)[]): Effect => ({ type: 'send', key: parts.join(':') });
  switch (type) {
    case 'freeze-reminded':
      return (data.webhooks ?? []).map((webhook) => send('remind', webhook, at));
    case 'freeze-escalated':
      return [send('ask', data.run)];
    case 'escalation-closed':
      return data.askAtMs === undefined ? [send('resume', data.run)] : [];
    case 'freeze-ended':
      return question ? [send('withdraw', question)] : [];
    default:
      return [];
  }
}

const about = (freeze: Freeze): Json => JSON.parse(JSON.stringify(freezeView(freeze))) as Json;

const questionAbout = (freeze: Freeze): StartRun =>
  startOfQuestion('freeze-expired', { log: freezeLog(freeze.id), node: '' }, about(freeze));
