import { isClosedState, type RunView } from '#contracts';
import type { Ending } from './traced-node.js';

/** A closed run shows the steps that it never reached as skipped, so skipped ones are left out on both sides. */
export function sketch(run: Ending, steps: (readonly [string, Ending])[], tokens: number): string {
  const brief = ({ state, output, error }: Ending): unknown[] => [state, output, error?.code];
  const closed = steps.filter(([, { state }]) => state !== 'skipped').sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify([brief(run), tokens, closed.map(([name, end]) => [name, ...brief(end)])]);
}

/** What `Trace` keeps in `sketches`, but from the API's answer. */
export function sketchOfView({ state, output, error, steps, usage }: RunView): string {
  const isPlain = state === 'submitted' || state === 'working';
  const closed = Object.entries(steps).filter(
    ([, step]) => step.state !== 'pending' && step.state !== 'skipped' && isClosedState(step.state),
  );
  return sketch(
    { state: isPlain ? 'open' : state, output, error },
    closed,
    usage.inputTokens + usage.outputTokens,
  );
}
