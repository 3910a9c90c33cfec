import { beliefsIn, type DeviationView, formatTime, type WorldModel } from '#contracts';
import type { Drift, EventOf, RunEvent } from '../kernel/events.js';
import type { Run } from '../kernel/run.js';
import { DEVIATIONS_LOG } from '../logs.js';
import { commanding, type Outgoing } from '../machine.js';
import { bounded } from './bounds.js';
import type { Correction } from './commands.js';
import { shownText } from './discretion.js';
import { type Finding, findingIn } from './findings.js';
import { findingOfRewind } from './rewinds.js';

interface Entry extends Finding {
  event: RunEvent;
  ending?: { at: number; actor?: string | undefined; words: string };
}

/** What a run has to tell the register. It hears only events that have been decided, and most runs have none. */
export class RunDeviations {
  readonly entries = new Map<number, Entry>();
  /** By the `seq` of an event: those that it showed or corrected. */
  readonly news = new Map<number, Entry[]>();
  /** By the path of a stale result. */
  private readonly drifts = new Map<string, { entry: Entry; drift: Drift }[]>();
  private takenOver: Entry[] = [];

  add(entry: Entry): void {
    const { event } = entry;
    this.entries.set(event.seq, entry);
    this.news.set(event.seq, [entry]);
    if (event.type === 'step-taken-over') this.takenOver.push(entry);
    if (event.type === 'drift-detected')
      this.drifts.set(event.data.path, [
        ...(this.drifts.get(event.data.path) ?? []),
        { entry, drift: event.data },
      ]);
    if (event.type === 'review-decided' && event.data.verdict === 'correct')
      this.correct([entry], event, event.data.reason ?? '');
    if (event.type === 'run-submitted') this.correct([entry], event, event.data.rewindOf?.reason ?? '');
  }

  hear(event: RunEvent): void {
    if (event.type === 'task-completed') this.hearResult(event);
    if (event.type !== 'takeover-closed') return;
    this.correct(this.takenOver, event, event.data.reason);
    this.takenOver = [];
  }

  /** Which of a task's drifts a new result of it still has. Its event says so, as erasure takes the world model. */
  sharedBy(path: string, worldModel: WorldModel = {}): number[] | undefined {
    const beliefs = beliefsIn(worldModel);
    const isStill = ({ of, name, believed }: Drift): boolean =>
      beliefs.some((belief) => belief.of === of && belief.name === name && belief.version === believed);
    const shared = (this.drifts.get(path) ?? []).filter(
      ({ entry, drift }) => !entry.ending && isStill(drift),
    );
    return shared.length > 0 ? shared.map(({ entry }) => entry.event.seq) : undefined;
  }

  private hearResult(event: EventOf<'task-completed'>): void {
    const mended = (this.drifts.get(event.node) ?? []).filter(
      ({ entry }) => !entry.ending && !event.data.stillStale?.includes(entry.event.seq),
    );
    this.correct(
      mended.map(({ entry }) => entry),
      { ...event, actor: undefined },
      'The stale task was done again.',
    );
  }

  private correct(entries: Entry[], { seq, at, actor }: RunEvent, words: string): void {
    for (const entry of entries) entry.ending = { at, actor, words };
    if (entries.length > 0) this.news.set(seq, entries);
  }
}

export function hearDeviations(run: Run, event: RunEvent): void {
  const finding = event.type === 'run-submitted' ? findingOfRewind(event) : findingIn(run, event);
  if (finding) (run.deviations ??= new RunDeviations()).add({ ...finding, event });
  else run.deviations?.hear(event);
}

export const hasNews = (run: Run, event: RunEvent): boolean =>
  run.deviations?.news.has(event.seq) === true ||
  (event === run.submitted && run.terms.rewindOf !== undefined);

/** All of the run's, as its trace shows them so far. */
export const deviationsOf = (run: Run): DeviationView[] =>
  [...(run.deviations?.entries.values() ?? [])].map((entry) => viewOf(run, entry));

export function deviationNews(run: Run, seq: number): Outgoing {
  const { submitted, terms } = run;
  const deviations = (run.deviations?.news.get(seq) ?? []).map((entry) => viewOf(run, entry));
  const { rewindOf } = terms;
  const rewound =
    rewindOf && seq === submitted.seq
      ? { run: rewindOf.run, ...correctionOf(run, { ...submitted, words: rewindOf.reason }) }
      : undefined;
  return commanding(DEVIATIONS_LOG, { type: 'note-deviations', deviations, rewound });
}

const correctionOf = (run: Run, { at, actor, words }: NonNullable<Entry['ending']>): Correction => ({
  correction: shownText(run, words),
  correctedAt: formatTime(at),
  owner: actor,
});

function viewOf(run: Run, { event, beganAtMs, describe, ending }: Entry): DeviationView {
  const description = describe();
  return bounded({
    id: `${run.id}-${event.seq}`,
    state: ending ? 'corrected' : 'open',
    run: run.id,
    rootRun: run.terms.ancestors?.[0],
    ...description,
    step: description.step === '' ? run.name : description.step,
    beganAt: formatTime(beganAtMs),
    detectedAt: formatTime(event.at),
    ...(ending && correctionOf(run, ending)),
  });
}
