import { isClosedState, needsPerson, type Payload, type Principal, type ValidationCase } from '#contracts';
import type { Baselines, StartRun, Target } from '#engine';
import type { CaseResult } from '#insight';
import type { Patience } from '../operations/patience.js';
import type { Runs } from '../operations/runs.js';
import type { Examiner } from './examiner.js';

const ESCALATED = 'It was escalated to a person, and a validation judges what the agents do alone.';

export interface Entry {
  id: string;
  target: Target;
  input: Payload;
  case: ValidationCase;
}

export interface SittingTerms {
  ttlMs: number;
  concurrency: number;
  principal: Principal;
  patience: Patience;
}

/** One request's work on a validation's runs. Their ids are fixed, so it finds those that an earlier one started. */
export class Sitting {
  readonly closed = new Set<Entry>();
  readonly waiting: string[] = [];
  /** A workflow that did not stop once is given no more cases to spend on. */
  hasRunaway = false;
  /** When the first of its runs was submitted. */
  began = '';
  /** What a case is to the workflow it must be to the lone agent too, which marks nothing by itself. */
  private readonly discretion = new Map<ValidationCase, Pick<StartRun, 'privacy' | 'subjects'>>();

  constructor(
    private readonly runs: Runs,
    private readonly examiner: Examiner,
    private readonly terms: SittingTerms,
  ) {}

  /** Answers whether these are done with, so that they can be judged. */
  async run(entries: Entry[]): Promise<boolean> {
    const { concurrency, patience } = this.terms;
    const queue = [...entries];
    const work = async (): Promise<void> => {
      for (let entry = queue.shift(); entry && !this.hasRunaway && !patience.isOver; entry = queue.shift())
        await this.follow(entry);
    };
    await Promise.all(Array.from({ length: concurrency }, work));
    return this.hasRunaway || entries.every((entry) => this.closed.has(entry));
  }

  async results(entries: Entry[], baselines?: Baselines): Promise<CaseResult[]> {
    const results: CaseResult[] = [];
    for (const entry of entries.filter((one) => this.closed.has(one)))
      results.push(await this.examiner.examine(entry.id, entry.case, baselines));
    return results;
  }

  private async follow(entry: Entry): Promise<void> {
    const { ttlMs, principal, patience } = this.terms;
    const { id, target, input } = entry;
    const start: StartRun = {
      type: 'start',
      target,
      input,
      ttlMs,
      principal,
      isValidation: true,
      ...this.discretion.get(entry.case),
    };
    const { hlc: stamp, data } = await this.runs.execute(id, start, principal.name, (run) => run.submitted);
    if (data.privacy) this.discretion.set(entry.case, { privacy: { isAll: true }, subjects: data.subjects });
    if (this.began === '' || stamp < this.began) this.began = stamp;
    let { state } = await this.runs.waitWith(id, patience);
    if (needsPerson(state) && (await this.examiner.isEscalated(id)))
      ({ state } = await this.runs.cancel(id, ESCALATED, principal.name));
    if (needsPerson(state)) this.waiting.push(id);
    if (!isClosedState(state)) return;
    this.closed.add(entry);
    if (state === 'completed' || target.workflow === undefined) return;
    const { faults } = await this.examiner.examine(id, entry.case);
    this.hasRunaway ||= faults.termination.length > 0;
  }
}
