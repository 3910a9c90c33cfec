import type { Mistake } from '../errors.js';
import { type FreezeRequest, TAKEOVER_ACTIONS, type TakeoverRequest } from '../freeze.js';
import type { Json } from '../json.js';
import { MAX_MESSAGE_LENGTH } from '../limits.js';
import { BOOLEAN, KEY, label, MESSAGE, oneOf, POSITIVE_DURATION } from './rules.js';
import { Opaque, Optional, Required } from './shape.js';

/** The engine asks for the reason, so that one that is missing and one that is blank get the same answer. */
export class FreezeShape implements Partial<FreezeRequest> {
  @Optional(MESSAGE) reason?: string;
  @Optional(POSITIVE_DURATION) ttl?: string;
  @Optional(BOOLEAN) interrupt?: boolean;
}

const ACTION_WITH = { output: 'supply', input: 'edit', agent: 'reassign' } as const;

export class TakeoverShape implements TakeoverRequest {
  @Required(label(MAX_MESSAGE_LENGTH)) step!: string;
  @Required(oneOf(TAKEOVER_ACTIONS)) action!: TakeoverRequest['action'];
  @Opaque() output?: Json;
  @Opaque() input?: Json;
  @Optional(KEY) agent?: string;

  static crossCheck(request: TakeoverRequest): Mistake[] {
    return (['output', 'input', 'agent'] as const).flatMap((path) => {
      const [action, value] = [ACTION_WITH[path], request[path]];
      if (request.action === action)
        return value === undefined ? { path, message: `${path} is missing: "${action}" needs one.` } : [];
      const message = `${path} goes only with the action "${action}", not with "${request.action}".`;
      return value === undefined || value === null ? [] : { path, message };
    });
  }
}
