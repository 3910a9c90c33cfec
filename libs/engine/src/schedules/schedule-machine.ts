import { canonicalJson, type Effect, formatTime, type Json, Payload, type ScheduleView } from '#contracts';
import { nextFiring, type ScheduleDefinition } from '#definitions';
import type { Command, RunReport, StartRun, Target } from '../commands.js';
import { NO_USAGE } from '../kernel/budget.js';
import { derivedRunId, SCHEDULE_PREFIX, scheduleLog } from '../logs.js';
import { type Context, type Event, type FactsOf, type Machine, misdirected, stamped } from '../machine.js';
import { freezeKey } from '../policy/freezes.js';
import type { Policy } from '../policy/policy.js';

const MAX_QUEUED_FIRINGS = 100;
const FIRINGS_SHOWN = 20;

interface Firing {
  atMs: number;
  run?: string;
  /** Why no run was started. */
  skipped?: string;
}

export interface Schedule {
  readonly name: string;
  readonly seq: number;
  /** The latest, even once it has been removed: a run that was decided on must still be started. */
  readonly definition: ScheduleDefinition | undefined;
  readonly isRemoved: boolean;
  readonly nextAtMs: number | undefined;
  readonly openRuns: readonly string[];
  /** Firings that wait for the open run to close. */
  readonly queuedAtMs: readonly number[];
  readonly recent: readonly Firing[];
}

export type ScheduleFact = FactsOf<{
  'schedule-defined': { definition: Payload };
  'schedule-removed': Record<string, never>;
  'schedule-armed': { nextAtMs: number | undefined };
  'firing-started': { atMs: number; run: string };
  'firing-queued': { atMs: number };
  'firing-skipped': { atMs: number; why: string };
  /** Takes the place of all firings that are queued, and cancels the open runs. */
  'firing-replaced': { atMs: number };
  'firing-ended': { run: string; refusal?: string | undefined };
  'schedule-restated': { schedule: Payload };
}>;

/** One firing for each time that is due, however many watchdogs tell it so: the log has one writer at a time. */
export const scheduleMachine: Machine<Schedule, ScheduleFact> = {
  empty: (log) => ({
    name: log.slice(SCHEDULE_PREFIX.length),
    seq: 0,
    definition: undefined,
    isRemoved: false,
    nextAtMs: undefined,
    openRuns: [],
    queuedAtMs: [],
    recent: [],
  }),

  decide(schedule, command, context) {
    const events = stamped(factsFor(schedule, command, context), schedule.seq, context);
    return { events, effects: [{ type: 'reset-timer', atMs: events.reduce(evolve, schedule).nextAtMs }] };
  },

  evolve,

  effects({ openRuns }, { type, data }) {
    const send = (key: string): Effect => ({ type: 'send', key });
    if (type === 'firing-started') return [send(`start:${data.run}`)];
    return type === 'firing-replaced' ? openRuns.map((run) => send(`cancel:${run}`)) : [];
  },

  render({ name, definition, openRuns }, key) {
    const [kind, run = ''] = key.split(':');
    if (!definition || !openRuns.includes(run)) return undefined;
    const start: StartRun = {
      type: 'start',
      target: { workflow: definition.workflow, agent: definition.agent } as Target,
      input: Payload.of(definition.input),
      origin: { log: scheduleLog(name), node: '' },
    };
    const reason = `A later firing of the schedule ${name} replaced it.`;
    return {
      type: 'command',
      log: run,
      command: kind === 'start' ? start : { type: 'cancel', reason, start },
      ifRefused: (error) => {
        const outcome = { state: 'rejected', error } as const;
        return { type: 'run-report', run, node: '', seq: 0, usage: NO_USAGE, needsPerson: false, outcome };
      },
    };
  },

  snapshot: (schedule) => ({
    type: 'schedule-restated',
    data: { schedule: Payload.of(schedule as unknown as Json) },
  }),
};

function factsFor(schedule: Schedule, command: Command, context: Context): ScheduleFact[] {
  switch (command.type) {
    case 'sync-schedule':
    case 'tick': {
      // The policy is looked at first, so that nothing fires once a pause or a removal has been committed.
      const changes = sync(schedule, context);
      return changes.length > 0 ? changes : fire(schedule, context);
    }
    case 'run-report':
      return afterRun(schedule, command);
    default:
      return misdirected(command, 'a schedule');
  }
}

function sync(schedule: Schedule, { policy, now }: Context): ScheduleFact[] {
  const wanted = policy.catalog.Schedule.get(schedule.name);
  const known = schedule.isRemoved ? undefined : schedule.definition;
  if (canonicalJson(wanted) === canonicalJson(known)) return [];
  if (!wanted) return [{ type: 'schedule-removed', data: {} }];
  // A change that leaves the times alone must not lose a firing that is just due.
  const keepsTimes = known?.cron === wanted.cron && known.timezone === wanted.timezone && !known.paused;
  const nextAtMs = keepsTimes ? schedule.nextAtMs : nextFiring(wanted, now);
  return [
    { type: 'schedule-defined', data: { definition: Payload.of(wanted as unknown as Json) } },
    { type: 'schedule-armed', data: { nextAtMs: wanted.paused ? undefined : nextAtMs } },
  ];
}

/** After an outage, all the firings that were missed make one. */
function fire(schedule: Schedule, { policy, now }: Context): ScheduleFact[] {
  const { definition, nextAtMs: atMs } = schedule;
  if (!definition || atMs === undefined || atMs > now) return [];
  return [
    firing(schedule, definition, atMs, policy),
    { type: 'schedule-armed', data: { nextAtMs: nextFiring(definition, now) } },
  ];
}

function firing(
  schedule: Schedule,
  { overlap }: ScheduleDefinition,
  atMs: number,
  { freezes }: Policy,
): ScheduleFact {
  const skipping = (why: string): ScheduleFact => ({ type: 'firing-skipped', data: { atMs, why } });
  // Its runs would pile up, and all start at once on the resume.
  if (freezes.has(freezeKey('namespace'))) return skipping('The namespace was frozen.');
  if (overlap === 'replace' && schedule.openRuns.some((run) => freezes.has(freezeKey('run', run))))
    return skipping('An earlier run was frozen.');
  if (schedule.openRuns.length === 0 || overlap === 'allow') return starting(schedule, atMs);
  if (overlap === 'replace') return { type: 'firing-replaced', data: { atMs } };
  if (overlap === 'skip') return skipping('An earlier run was still open.');
  if (schedule.queuedAtMs.length < MAX_QUEUED_FIRINGS) return { type: 'firing-queued', data: { atMs } };
  return skipping(`${MAX_QUEUED_FIRINGS} firings were queued already.`);
}

function starting({ name }: Schedule, atMs: number): ScheduleFact {
  return { type: 'firing-started', data: { atMs, run: derivedRunId(scheduleLog(name), atMs) } };
}

function afterRun(schedule: Schedule, { run, seq, outcome }: RunReport): ScheduleFact[] {
  if (!outcome || !schedule.openRuns.includes(run)) return [];
  const ended: ScheduleFact = {
    type: 'firing-ended',
    data: { run, refusal: seq === 0 ? outcome.error?.message : undefined },
  };
  const [queued] = schedule.queuedAtMs;
  return queued !== undefined && schedule.openRuns.length === 1
    ? [ended, starting(schedule, queued)]
    : [ended];
}

function evolve(schedule: Schedule, event: Event<ScheduleFact>): Schedule {
  return { ...schedule, ...changesBy(schedule, event), seq: event.seq };
}

function changesBy(
  { openRuns, queuedAtMs, recent }: Schedule,
  { type, data }: ScheduleFact,
): Partial<Schedule> {
  const noting = (latest: Firing): Firing[] => [latest, ...recent].slice(0, FIRINGS_SHOWN);
  switch (type) {
    case 'schedule-defined': {
      const definition = data.definition.value as unknown as ScheduleDefinition;
      return { definition, isRemoved: false, queuedAtMs: definition.paused ? [] : queuedAtMs };
    }
    case 'schedule-removed':
      return { isRemoved: true, nextAtMs: undefined, queuedAtMs: [] };
    case 'schedule-armed':
      return { nextAtMs: data.nextAtMs };
    case 'firing-started':
      return {
        openRuns: [...openRuns, data.run],
        queuedAtMs: queuedAtMs.filter((atMs) => atMs !== data.atMs),
        recent: noting(data),
      };
    case 'firing-queued':
      return { queuedAtMs: [...queuedAtMs, data.atMs] };
    case 'firing-replaced':
      return { queuedAtMs: [data.atMs] };
    case 'firing-skipped':
      return { recent: noting({ atMs: data.atMs, skipped: data.why }) };
    case 'firing-ended': {
      const { run, refusal } = data;
      return {
        openRuns: openRuns.filter((open) => open !== run),
        recent: recent.map((one) =>
          one.run === run && refusal !== undefined ? { atMs: one.atMs, skipped: refusal } : one,
        ),
      };
    }
    case 'schedule-restated':
      return data.schedule.value as unknown as Schedule;
  }
}

export function scheduleView(
  definition: ScheduleDefinition,
  { nextAtMs, openRuns, recent }: Schedule,
): ScheduleView {
  const { name, cron, timezone, overlap, paused = false } = definition;
  return {
    name,
    cron,
    timezone,
    overlap,
    paused,
    nextAt: nextAtMs === undefined ? undefined : formatTime(nextAtMs),
    openRuns: [...openRuns],
    recent: recent.map(({ atMs, run, skipped }) => ({ at: formatTime(atMs), run, skipped })),
  };
}
