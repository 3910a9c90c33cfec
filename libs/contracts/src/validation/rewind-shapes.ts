import type { Mistake } from '../errors.js';
import type { Json } from '../json.js';
import { MAX_MESSAGE_LENGTH } from '../limits.js';
import type { RecallRequest, RewindRequest } from '../rewind.js';
import { BOOLEAN, integer, KEY, label, MESSAGE } from './rules.js';
import { Opaque, Optional, Required } from './shape.js';

export class RewindShape implements RewindRequest {
  @Optional(label(MAX_MESSAGE_LENGTH)) step?: string;
  @Optional(integer(1, Number.MAX_SAFE_INTEGER)) event?: number;
  @Opaque() output?: Json;
  @Optional(MESSAGE) reason?: string;
  @Optional(BOOLEAN) consent?: boolean;
  @Optional(BOOLEAN) dryRun?: boolean;

  static crossCheck({ step, event }: RewindRequest): Mistake[] {
    return (step === undefined) === (event === undefined)
      ? [{ path: 'step', message: 'Give exactly one of step and event.' }]
      : [];
  }
}

export class RecallShape implements RecallRequest {
  @Required(KEY) source!: string;
  @Required(KEY) version!: string;
  @Optional(BOOLEAN) rewind?: boolean;
  @Optional(MESSAGE) reason?: string;
  @Optional(BOOLEAN) consent?: boolean;
  @Optional(label(1024)) after?: string;
}
