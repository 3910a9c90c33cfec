import { DEFAULT_LIMITS, type Limits } from '#contracts';
import type { DriftAction } from '#definitions';
import type { Dice } from '../dice.js';

/** The one source that agents have a version of. */
export const SOURCE = 'tax';

/** How people step in. Each is drawn by itself, so some seeds have several. */
export interface Calibration {
  hasFreezes: boolean;
  hasDrift: boolean;
  hasRewinds: boolean;
}

export const drawCalibration = (dice: Dice): Calibration => ({
  hasFreezes: dice.chance(0.3),
  hasDrift: dice.chance(0.2),
  hasRewinds: dice.chance(0.3),
});

export const drawOnDrift = (
  dice: Dice,
  { hasDrift }: Calibration,
  likelihood: number,
): DriftAction | undefined =>
  dice.maybe(hasDrift ? likelihood : 0, dice.pick(['reload', 'reload', 'reload', 'alert']));

/** Most keep a freeze's TTL of days, so that expiry can't hide a run that stays frozen. */
export const drawCalibrationLimits = (dice: Dice): Partial<Limits> => ({
  freezeTtlMs: dice.pick([4000, DEFAULT_LIMITS.freezeTtlMs, DEFAULT_LIMITS.freezeTtlMs]),
  reloadTimeoutMs: 7000,
});
