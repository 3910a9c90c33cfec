import { didYouMean, type EventView, quoted, Refusal, type StepDetail } from '#contracts';
import { attemptViewAt, eventView, pathOfStep, type RunEvent } from '#engine';
import { Excerpts } from './excerpts.js';
import { driftsIn, outlineOf, shownPathOf } from './outline.js';
import { eventsIn, type StepRecord, type Trace } from './trace.js';

const MAX_EVENTS = 2000;
const MAX_ATTEMPTS = 100;
const MAX_PARTS = 200;

/** These only tie steps together, which the outline shows better. */
const WIRING = new Set(['step', 'reads', 'within', 'actsFor']);

/** All that the trace says of one step. Throws a refusal if the run has no such step. */
export function detailOf(trace: Trace, path: string, namespace: string): StepDetail {
  const { run } = trace;
  const step =
    trace.stepAt(pathOfStep(run, path)) ?? trace.steps.find((candidate) => shownPathOf(candidate) === path);
  if (!step) return unopened(trace, path);
  const excerpts = new Excerpts();
  const viewOf = (about: StepRecord, event: RunEvent): EventView => {
    const view = eventView(event, run.veil);
    const isWhole = about === step && (event === step.events[0] || event === step.closing);
    const fields = Object.entries(view.data)
      .filter(([field]) => !WIRING.has(field))
      .map(
        ([field, value]) => [field, isWhole ? value : (excerpts.of(trace, event, field) ?? null)] as const,
      );
    return { ...view, node: shownPathOf(about), data: Object.fromEntries(fields) };
  };
  const later = laterEventsAbout(step);
  const attempts = eventsIn(step, 'task-scheduled');
  const parts = step.node.step.kind === 'forEach' ? [] : step.children;
  return {
    run: run.id,
    path,
    events: [step.events[0], ...later.slice(-MAX_EVENTS)].map((event) => viewOf(step, event)),
    attempts: attempts.slice(-MAX_ATTEMPTS).flatMap(({ seq }) => attemptViewAt(run, namespace, seq) ?? []),
    parts: parts.slice(-MAX_PARTS).map((part) => ({
      path: shownPathOf(part),
      opening: viewOf(part, part.events[0]),
      closing: part.closing && viewOf(part, part.closing),
      handedOffTo: part.node.handedOffTo,
    })),
    cut: later.length > MAX_EVENTS || attempts.length > MAX_ATTEMPTS || parts.length > MAX_PARTS,
  };
}

/** Its own, and the drifts of its result that came to light at later steps. */
function laterEventsAbout(step: StepRecord): RunEvent[] {
  const { trace, events } = step;
  const drifts = [...driftsIn(trace)].flatMap(([drift, stale]) => (stale === step ? drift : []));
  return [...new Set([...events.slice(1), ...drifts])].sort((one, other) => one.seq - other.seq);
}

function unopened(trace: Trace, path: string): StepDetail {
  const { id } = trace.run;
  const paths = outlineOf(trace, new Map()).steps.map((step) => step.path);
  if (paths.includes(path)) return { run: id, path, events: [], attempts: [], parts: [], cut: false };
  throw new Refusal('not-found', `The run ${id} has no step ${quoted(path)}.${didYouMean(path, paths)}`);
}
