import { type DeviationFilter, type DeviationGroup, type DeviationView, parseDuration } from '#contracts';
import { derivedRunId } from '../logs.js';

const EXACT = ['state', 'kind', 'agent', 'owner'] as const;

/** Newest first. */
export function searchDeviations(
  all: DeviationView[],
  filter: DeviationFilter,
  now: number,
): DeviationView[] {
  const { run, source, since } = filter;
  const text = filter.text?.toLowerCase();
  const agoMs = parseDuration(since);
  const sinceMs = since === undefined ? -Infinity : agoMs === undefined ? Date.parse(since) : now - agoMs;
  const isWanted = (one: DeviationView): boolean =>
    EXACT.every((name) => filter[name] === undefined || filter[name] === one[name]) &&
    (run === undefined || run === one.run || run === one.rootRun) &&
    (source === undefined || source === one.source || Object.hasOwn(one.worldModel?.sources ?? {}, source)) &&
    Date.parse(one.detectedAt) >= sinceMs &&
    (text === undefined ||
      [one.cause, one.reason, one.correction, one.step, ...(one.fields ?? [])].some((words) =>
        words?.toLowerCase().includes(text),
      ));
  return all.filter(isWanted).sort(newestFirst);
}

function newestFirst(one: DeviationView, other: DeviationView): number {
  if (one.detectedAt === other.detectedAt) return one.id < other.id ? 1 : -1;
  return one.detectedAt < other.detectedAt ? 1 : -1;
}

/** Given them newest first, it gives the most repeated first. */
export function groupDeviations(deviations: DeviationView[]): DeviationGroup[] {
  const groups = new Map<string, DeviationGroup>();
  for (const { kind, agent, cause, state, detectedAt } of deviations) {
    const id = derivedRunId(kind, agent ?? '', cause);
    const { count = 0, open = 0, lastAt = detectedAt } = groups.get(id) ?? {};
    groups.set(id, {
      id,
      kind,
      agent,
      cause,
      count: count + 1,
      open: open + Number(state === 'open'),
      firstAt: detectedAt,
      lastAt,
    });
  }
  return [...groups.values()].sort((one, other) => other.count - one.count);
}
