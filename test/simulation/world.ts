import { createHash } from 'node:crypto';
import { FakeClock } from '#clock';
import { Dice } from './dice.js';
import type { Group, Names, Tally } from './tally.js';

export const PROMISES = {
  1: 'an accepted run is never lost',
  2: 'every run and task closes by a known time, with a reason',
  3: 'one result counts per task, and an attempt starts at most once',
  4: 'no attempt is cleared to start after a cancel or under a freeze',
  5: 'a ceiling is never exceeded and a slot never leaks',
  6: 'no message is dropped in silence',
  7: 'the trace is the state',
} as const;

/** These make promises of their own, each on its page in docs/. */
export type Pattern =
  | 'vote'
  | 'verify'
  | 'crew'
  | 'cycle'
  | 'delegation'
  | 'interrupt'
  | 'seam'
  | 'mail'
  | 'topic'
  | 'thread'
  | 'affinity'
  | 'contract'
  | 'expiry'
  | 'critical'
  | 'route'
  | 'freeze'
  | 'drift'
  | 'rewind';

export interface Violation {
  /** Absent for what no promise names, such as an exception in a service. */
  promise: keyof typeof PROMISES | Pattern | undefined;
  message: string;
  afterMs: number;
}

/** Shortly before a full minute, so that a schedule fires while the faults last. */
const START_MS = Date.UTC(2030, 0, 1, 0, 0, 54);

/** What all parts of one simulation share: its time, its dice, its history and its verdict. */
export class World {
  readonly clock = new FakeClock(START_MS);
  readonly dice: Dice;
  /** While it is set, faults strike and agents misbehave. */
  isStormy = false;
  /** From when nothing is broken any more. */
  healedAtMs = Infinity;
  /** The first only: what follows it proves little. */
  violation: Violation | undefined;
  private readonly history = createHash('sha256');

  constructor(
    seed: number,
    private readonly tally: Tally,
    private readonly print?: (line: string) => void,
  ) {
    this.dice = new Dice(seed);
  }

  get elapsedMs(): number {
    return this.clock.now() - START_MS;
  }

  get digest(): string {
    return this.history.copy().digest('hex');
  }

  /** Adds a line to the history. `detail` is for the reader alone, and is worked out only if there is one. */
  note(text: string, detail?: () => string): void {
    if (this.violation) return;
    this.history.update(`${this.elapsedMs} ${text}\n`);
    this.print?.(`${(this.elapsedMs / 1000).toFixed(3).padStart(8)} ${text} ${detail?.() ?? ''}`.trimEnd());
  }

  count<G extends Group>(group: G, name: Names[G]): void {
    this.tally.count(group, name);
  }

  fault(name: Names['fault'], where = ''): void {
    this.count('fault', name);
    this.note(`FAULT ${name} ${where}`);
  }

  fail(promise: Violation['promise'], message: string): void {
    this.note(`VIOLATION ${message}`);
    this.violation ??= { promise, message, afterMs: this.elapsedMs };
  }

  /** For work that nobody awaits. */
  spawn(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.crashed(error));
  }

  crashed(error: unknown): void {
    this.fail(undefined, error instanceof Error ? (error.stack ?? error.message) : String(error));
  }
}
