import type { Run, RunEvent } from '#engine';
import type { Instruments } from './instruments.js';

const instrumentsOf = (make: Instruments) => ({
  runs: make.counter('muster_private_runs_total', ['namespace', 'change'], 'What happened to private runs.'),
  rewrapped: make.counter('muster_data_keys_rewrapped_total', [], 'Data keys that rotation wrapped anew.'),
  missed: make.counter(
    'muster_master_key_misses_total',
    [],
    'Readings of a log whose master key is missing.',
  ),
});

const CHANGES: Partial<Record<RunEvent['type'], string>> = {
  'run-submitted': 'submitted',
  'run-revealed': 'revealed',
  'run-erased': 'erased',
};

export class PrivacyMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, run: Run, { type }: RunEvent): void {
    const change = run.terms.privacy && CHANGES[type];
    if (change) this.of.runs.inc({ namespace, change });
  }

  keysRewrapped(count: number): void {
    this.of.rewrapped.inc(count);
  }

  keyMissed(): void {
    this.of.missed.inc();
  }
}
