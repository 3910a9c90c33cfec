import { type Cancel, systemClock as clock } from '#clock';
import type { Task } from '#sdk';

/** Tokens come faster than reports may, and one that is dropped would leave a gap in the text. */
const INTERVAL_MS = 50;
/** Fits the default limit for a report, however its characters are escaped. */
const PIECE = /.{1,2500}/gsu;

/** Reports a model's text as progress, in pieces that join to the whole. */
export class Narrator {
  private unsaid = '';
  private cancelFlush: Cancel | undefined;

  constructor(private readonly task: Task) {}

  add(text: string): void {
    this.unsaid += text;
    this.cancelFlush ??= clock.after(INTERVAL_MS, () => this.flush());
  }

  flush(): void {
    this.cancelFlush?.();
    this.cancelFlush = undefined;
    for (const [text] of this.unsaid.matchAll(PIECE)) this.task.progress({ text });
    this.unsaid = '';
  }
}
