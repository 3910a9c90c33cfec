import { type JsonObject, Payload, sha256 } from '#contracts';
import { breachOfBrief } from '../leaves/task-result.js';
import type { Seed } from './events.js';
import type { Ending, Node } from './node.js';
import { isWithin } from './path.js';
import type { Recorder } from './recorder.js';
import type { Run } from './run.js';

/** What a step was asked. A kept result stands only for the very same question. */
export const questionHashOf = ({ input, opening }: Node): string =>
  sha256(input.text + (opening.briefing?.text ?? ''));

/** The outcome that was kept or supplied for a step that is about to begin, if there is one. */
export function sprout(recorder: Recorder, node: Node): Ending | undefined {
  const { run } = recorder;
  const seed = run.hasSeeds && node.generation === 0 && !node.task ? run.seeds.get(node.path) : undefined;
  if (!seed || (seed.questionHash !== undefined && seed.questionHash !== questionHashOf(node)))
    return undefined;
  const { state, output, error, saved, path, questionHash, ...rest } = seed;
  for (const [key, value] of Object.entries((saved?.value ?? {}) as JsonObject))
    recorder.record('task-checkpointed', node.path, { key, value: recorder.admit(Payload.of(value)) });
  if (state === undefined) return undefined;
  // It was held to the old run's brief, and the agent may have written another this time.
  const breach = rest.isSupplied && output && breachOfBrief(node, output);
  if (breach)
    return {
      state: 'failed',
      error: { ...breach, message: `The output that was supplied is refused. ${breach.message}` },
    };
  recorder.record('step-reused', node.path, rest);
  return { state, output, error } as Ending;
}

/** The seeds for the steps of the child run that the step at this path starts. */
export function seedsWithin(run: Run, path: string): Seed[] | undefined {
  if (!run.hasSeeds) return undefined;
  return [...run.seeds.keys()]
    .filter((inner) => inner !== path && isWithin(inner, path))
    .flatMap((inner) => run.seeds.get(inner) ?? [])
    .map((seed) => ({ ...seed, path: seed.path.slice(path.length + 1) }));
}
