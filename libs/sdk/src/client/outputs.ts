import { type Clock, sleep } from '#clock';
import { isClosedState, needsPerson, type RunView } from '#contracts';

/** A run that closed without completing. */
export class RunError extends Error {
  override readonly name = 'RunError';
  /** That of the run's error, or else its state. */
  readonly code: string;

  constructor(readonly run: RunView) {
    super(`Run ${run.id} ended as ${run.state}.${run.error ? ` ${run.error.message}` : ''}`);
    this.code = run.error?.code ?? run.state;
  }
}

/** Short enough for the idle timeout of most proxies. */
export const OUTPUT_WAIT = '30s';

/** The server holds no answer back while a run needs a person. */
const PERSON_POLL_MS = 2000;

/** Reads the run again until it is closed. */
export async function outputOf(
  first: RunView,
  read: (id: string) => Promise<RunView>,
  clock: Clock,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  let run = first;
  while (!isClosedState(run.state)) {
    if (needsPerson(run.state)) await sleep(clock, PERSON_POLL_MS, signal);
    run = await read(run.id);
  }
  if (run.state !== 'completed') throw new RunError(run);
  return run.output ?? null;
}
