import { hash } from 'node:crypto';
import { type Run, traceIdOf } from '#engine';
import { isEscalation } from '../escalations.js';
import { familyOf, type FindTrace, type Trace } from './trace.js';

/** Whether the run failed, or had to call a person for something that went wrong. */
export function hadTrouble(run: Run): boolean {
  if (run.state === 'failed' || run.state === 'rejected') return true;
  for (const path of run.nodes.keys()) {
    const reason = run.nodes.get(path)?.review?.reason;
    if (reason !== undefined && isEscalation(reason)) return true;
  }
  return false;
}

/** Chooses the runs whose spans are exported, so that none of them lacks its parent. */
export class Sampling {
  /** @param share From 0 to 1. */
  constructor(private readonly share: number) {}

  /** Whether a run that has just closed must be read. Outside the sample, a family is judged when its first run closes. */
  mayExport(run: Run): boolean {
    return this.isSampled(run) || (!run.terms.ancestors && (run.plan.hasChildren || hadTrouble(run)));
  }

  /** What is exported now that this run has closed. */
  async *tracesFor(trace: Trace, find: FindTrace): AsyncGenerator<Trace> {
    if (this.isSampled(trace.run)) yield trace;
    else if (await hasTroubleWithin(trace, find)) yield* withForerunners(trace, find);
  }

  /** By the trace's id alone, so every coordinator decides alike for every run of a trace. */
  private isSampled(run: Run): boolean {
    if (run.terms.unsampled) return false;
    return this.share === 1 || hash('sha1', traceIdOf(run), 'buffer').readUInt32BE() < this.share * 2 ** 32;
  }
}

async function hasTroubleWithin(trace: Trace, find: FindTrace): Promise<boolean> {
  for await (const { run } of familyOf(trace, find)) if (hadTrouble(run)) return true;
  return false;
}

/** A rewind's span is a child of the earlier run's, which is still to be exported unless it had trouble too. */
async function* withForerunners(trace: Trace, find: FindTrace): AsyncGenerator<Trace> {
  yield* familyOf(trace, find);
  const { rewindOf } = trace.run.terms;
  const earlier = rewindOf && (await find(rewindOf.run));
  if (earlier && !(await hasTroubleWithin(earlier, find))) yield* withForerunners(earlier, find);
}
