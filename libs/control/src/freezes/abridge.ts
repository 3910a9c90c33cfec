import {
  canonicalJson,
  type CutValue,
  type Failure,
  type Json,
  MASK,
  type RunEvidence,
  sha256,
} from '#contracts';

/** A run's values are cut at the first of these sizes with which it fits. */
const VALUE_BYTES = [64 * 1024, 4096, 256];
const START_LENGTH = 100;
/** Of rounds, of waits and of deviations. */
const MAX_LISTED = 500;

/** As it is written to a file, where deep nesting takes far more room than it does in Redis. */
export const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value, null, 2));

/** A run's evidence in at most this many bytes, with what that took. Undefined if nothing makes it fit. */
export function abridge(
  whole: RunEvidence,
  maxBytes: number,
): { evidence: RunEvidence; bytes: number; cuts: string[] } | undefined {
  for (const valueBytes of VALUE_BYTES) {
    let cutValues = 0;
    const evidence = mapValues(whole, (value) => {
      if (isWithin(value, valueBytes)) return value;
      cutValues += 1;
      return cutFrom(value) as unknown as Json;
    });
    const bytes = sizeOf(evidence);
    if (bytes > maxBytes) continue;
    const cuts = (['rounds', 'waits', 'deviations'] as const)
      .filter((list) => whole[list].length > MAX_LISTED)
      .map((list) => `only the last ${MAX_LISTED} of ${whole[list].length} ${list} are listed`);
    if (cutValues > 0)
      cuts.push(`values over ${valueBytes} bytes are given as $cut, with their hashes (${cutValues})`);
    return { evidence, bytes, cuts: cuts.map((cut) => `In the run ${whole.run.id}, ${cut}.`) };
  }
  return undefined;
}

const isWithin = (value: Json, maxBytes: number): boolean =>
  JSON.stringify(value).length <= maxBytes && sizeOf(value) <= maxBytes;

function cutFrom(value: Json): CutValue {
  const text = canonicalJson(value);
  // Buffer mends a character that is cut in half.
  const start = Buffer.from(text.slice(0, START_LENGTH)).toString();
  return { $cut: { bytes: Buffer.byteLength(text), sha256: sha256(text), start } };
}

function mapValues(
  { run, seq, waits, rounds, deviations, worldModels }: RunEvidence,
  map: (value: Json) => Json,
): RunEvidence {
  const mapped = (value: Json | CutValue | undefined): Json | undefined =>
    value === undefined ? undefined : map(value as Json);
  return {
    run: {
      ...run,
      input: map(run.input),
      output: mapped(run.output),
      steps: each(run.steps, (step) => ({ ...step, output: mapped(step.output) })),
    },
    seq,
    waits: waits.slice(-MAX_LISTED),
    rounds: rounds.slice(-MAX_LISTED).map((round) => ({
      ...round,
      input: mapped(round.input),
      output: mapped(round.output),
      worldModel: mapped(round.worldModel),
    })),
    deviations: deviations.slice(-MAX_LISTED).map((event) => ({ ...event, data: each(event.data, map) })),
    worldModels: each(worldModels, (worldModel) => map(worldModel as Json)),
  };
}

/** A bundle can't be erased, so it holds nothing that a subject's run was given or has said. */
export function withhold(whole: RunEvidence): RunEvidence {
  const { run, rounds, ...rest } = mapValues(whole, () => MASK);
  const coded = (error: Failure | undefined): Failure | undefined =>
    error && { code: error.code, message: MASK };
  return {
    ...rest,
    run: {
      ...run,
      error: coded(run.error),
      steps: each(run.steps, (step) => ({ ...step, error: coded(step.error) })),
    },
    rounds: rounds.map(({ declaration, ...round }, index) => ({
      ...round,
      error: coded(round.error),
      worldModel: whole.rounds.at(index - rounds.length)?.worldModel,
    })),
    worldModels: whole.worldModels,
  };
}

function each<From, To>(record: Record<string, From>, change: (member: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, member]) => [key, change(member)]));
}
