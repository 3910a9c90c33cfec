import type { EffectSize } from '#contracts';
import type { Tone } from '../../ui/index.js';

interface IntervalProps {
  effect: EffectSize;
  tone: Tone;
  /** What a difference below zero and one above it mean. */
  ends: readonly [string, string];
  /** The largest loss that is allowed, if there is one. */
  margin?: number | undefined;
  label: string;
}

/** An effect and its interval, on an axis of its own that has no difference in the middle. */
export function Interval({ effect: { low, difference, high }, tone, ends, margin, label }: IntervalProps) {
  const reach = Math.max(Math.abs(low), Math.abs(high), margin ?? 0) || 1;
  const at = (value: number): string => `${50 + (value / reach) * 45}%`;
  return (
    <svg className="audit-interval" data-tone={tone} role="img" aria-label={label}>
      <line className="audit-axis" x1="0" x2="100%" y1="14" y2="14" />
      <line className="audit-zero" x1="50%" x2="50%" y1="2" y2="26" />
      {margin !== undefined && (
        <line className="audit-margin" x1={at(-margin)} x2={at(-margin)} y1="2" y2="26" />
      )}
      <line className="audit-range" x1={at(low)} x2={at(high)} y1="14" y2="14" />
      <circle cx={at(difference)} cy="14" r="5" />
      <text x="0" y="38">
        {ends[0]}
      </text>
      <text x="50%" y="38" textAnchor="middle">
        0
      </text>
      <text x="100%" y="38" textAnchor="end">
        {ends[1]}
      </text>
    </svg>
  );
}
