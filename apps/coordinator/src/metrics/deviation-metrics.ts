import type { DeviationView } from '#contracts';
import type { RegisterFact } from '#engine';
import { type Instruments, seconds } from './instruments.js';

/** Corrections wait for people, so they reach to a week. */
const SECONDS = [0.1, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 86_400, 7 * 86_400];

const instrumentsOf = (make: Instruments) => ({
  detection: make.histogram(
    'muster_deviation_detection_seconds',
    ['namespace', 'kind'],
    'From when a deviation began, as far as is known, to when it was found.',
    SECONDS,
  ),
  correction: make.histogram(
    'muster_deviation_correction_seconds',
    ['namespace', 'kind'],
    'From when a deviation was found to when it was corrected.',
    SECONDS,
  ),
});

const between = (from: string, to: string): number => seconds(Math.max(0, Date.parse(to) - Date.parse(from)));

/** Counts the register's own events, so each deviation is counted once, by whichever coordinator wrote it. */
export class DeviationMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, { type, data }: RegisterFact): void {
    if (type === 'deviation-corrected') this.countCorrection(namespace, data);
    if (type !== 'deviation-registered') return;
    const { kind, beganAt, detectedAt } = data.deviation;
    this.of.detection.observe({ namespace, kind }, between(beganAt, detectedAt));
    this.countCorrection(namespace, data.deviation);
  }

  private countCorrection(
    namespace: string,
    { kind, detectedAt, correctedAt }: Pick<DeviationView, 'kind' | 'detectedAt' | 'correctedAt'>,
  ): void {
    if (correctedAt) this.of.correction.observe({ namespace, kind }, between(detectedAt, correctedAt));
  }
}
