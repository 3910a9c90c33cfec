import type { ReactNode } from 'react';
import type { StepState } from '#contracts';

export type Tone = 'plain' | 'busy' | 'good' | 'warn' | 'bad' | 'frozen';

export const TONE_OF: Record<StepState, Tone> = {
  pending: 'plain',
  skipped: 'plain',
  canceled: 'plain',
  submitted: 'busy',
  working: 'busy',
  'input-required': 'warn',
  'auth-required': 'warn',
  completed: 'good',
  failed: 'bad',
  rejected: 'bad',
};

export const Badge = ({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) => (
  <span className="badge" data-tone={tone}>
    {children}
  </span>
);

export const StateBadge = ({ state, frozen }: { state: StepState; frozen?: boolean | undefined }) => (
  <span className="badge state" data-tone={frozen ? 'frozen' : TONE_OF[state]}>
    {frozen ? 'frozen' : state}
  </span>
);

/** How full something is. Put the numbers beside it. */
export function Meter({ label, value, max }: { label: string; value: number; max: number }) {
  const share = Math.min(1, value / max || 0);
  return (
    <span
      className="meter"
      data-tone={share === 1 ? 'bad' : share >= 0.8 ? 'warn' : 'busy'}
      role="meter"
      aria-label={label}
      aria-valuenow={value}
      aria-valuemax={max}
    >
      <span style={{ width: `${share * 100}%` }} />
    </span>
  );
}
