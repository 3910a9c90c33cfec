import {
  canonicalJson,
  isObject,
  type Json,
  MASK,
  quoted,
  Refusal,
  type Resolved,
  type TracePlace,
  tracePointer,
} from '#contracts';
import { lensOf, passagesOf, type Reach, reasonToWithhold, type Run, UNVEILED } from '#engine';
import type { Reading } from './reading.js';

/** Gives exactly what a pointer names, or says why not. */
export async function resolve(reading: Reading, place: TracePlace): Promise<Resolved | Refusal> {
  const resolved = await reading.open(place.run, (run) => resolveIn(run, reading.reach, place));
  return resolved ?? new Refusal('not-found', `There is no run ${place.run} that this task can read.`);
}

function resolveIn(run: Run, reach: Reach, place: TracePlace): Resolved | Refusal {
  const pointer = tracePointer(place);
  const passage = [...passagesOf(run)].find(({ seq }) => seq === place.seq);
  if (!passage)
    return new Refusal(
      'not-found',
      `Event ${place.seq} of the run ${run.id} is no note, tool call or task that agents can read.`,
    );
  const reason = reasonToWithhold(reach, run, passage, pointer);
  if (reason) return new Refusal('forbidden', `${quoted(pointer.$pointer)} is withheld. ${reason}`);
  const value = partAt(passage.valueThrough(lensOf(run)), place.path, run.veil !== undefined);
  if (value === undefined)
    return new Refusal('not-found', `There is nothing at ${quoted(pointer.$pointer)}.`);
  const masked =
    run.veil !== undefined &&
    canonicalJson(value) !== canonicalJson(partAt(passage.valueThrough(UNVEILED), place.path, false));
  return { ...passage.source, pointer, value, masked };
}

/** Whatever is asked for within a mask is the mask, so that asking tells nothing of what it hides. */
function partAt(whole: Json, path: string[], hasMasks: boolean): Json | undefined {
  return path.reduce<Json | undefined>((value, key) => {
    if (hasMasks && value === MASK) return MASK;
    if (Array.isArray(value)) return /^(?:0|[1-9]\d*)$/.test(key) ? value[Number(key)] : undefined;
    return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }, whole);
}
