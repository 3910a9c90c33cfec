export const OPEN_STATES = ['submitted', 'working', 'input-required', 'auth-required'] as const;
export const CLOSED_STATES = ['completed', 'failed', 'canceled', 'rejected'] as const;
export const RUN_STATES = [...OPEN_STATES, ...CLOSED_STATES] as const;

export type ClosedState = (typeof CLOSED_STATES)[number];
export type RunState = (typeof RUN_STATES)[number];
export type StepState = RunState | 'pending' | 'skipped';

export const isClosedState = (state: StepState): state is ClosedState =>
  (CLOSED_STATES as readonly string[]).includes(state);

export const needsPerson = (state: StepState | undefined): boolean =>
  state === 'input-required' || state === 'auth-required';

export const FREEZE_SCOPES = ['run', 'agent', 'namespace'] as const;
export type FreezeScope = (typeof FREEZE_SCOPES)[number];
