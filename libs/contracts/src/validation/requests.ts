import type { Grant, ReviewDecision } from '../review.js';
import type { Budget, BulkCancelRequest, InterruptRequest, StartRequest } from '../run.js';
import { type Mistake, Refusal } from '../errors.js';
import { isObject, type Json } from '../json.js';
import { MAX_MESSAGE_LENGTH, MAX_ROUNDS, PRIORITY } from '../limits.js';
import type { Labels } from '../search.js';
import { RUN_STATES, type RunState } from '../states.js';
import { LABELS } from './label-rules.js';
import {
  BOOLEAN,
  DURATION,
  integer,
  KEY,
  label,
  MESSAGE,
  number,
  oneOf,
  PLAIN_NAME,
  POSITIVE_DURATION,
  THREAD,
  TIMESTAMP,
} from './rules.js';
import { describe, Nested, Opaque, Optional, Required, type Shape, ShapeReader } from './shape.js';
import { MAX_USAGE } from './wire-shapes.js';

/**
 * A plain copy of the body's known fields, or an `invalid-request` refusal that lists each mistake.
 * No body at all is read as `{}`.
 *
 * @param what Names the body at the start of a sentence, such as `The request`.
 */
export function checkRequest<T extends object>(shape: Shape<T>, body: unknown, what: string): T | Refusal {
  const source = body ?? {};
  if (!isObject(source)) {
    const message = `${what} must be an object, not ${describe(source)}.`;
    return new Refusal('invalid-request', message, { errors: [{ message }] });
  }
  const reader = new ShapeReader('refuse');
  const request = reader.read(shape, source);
  if (reader.mistakes.length === 0) return request;
  return new Refusal('invalid-request', `${what} is invalid: ${reader.summary}`, { errors: reader.mistakes });
}

class BudgetShape implements Budget {
  @Optional(integer(0, Number.MAX_SAFE_INTEGER)) tokens?: number;
  @Optional(number(0, Number.MAX_SAFE_INTEGER)) costUsd?: number;
}

export class StartRequestShape implements StartRequest {
  // Looser than a name, so that "Triage" is answered with the nearest name that exists.
  @Optional(KEY) workflow?: string;
  @Optional(KEY) agent?: string;
  @Opaque() input?: Json;
  @Optional(POSITIVE_DURATION) ttl?: string;
  @Optional(DURATION) delay?: string;
  @Optional(TIMESTAMP) startAt?: string;
  @Optional(integer(PRIORITY.min, PRIORITY.max)) priority?: number;
  @Optional(KEY) fairnessKey?: string;
  @Optional(LABELS) labels?: Labels;
  @Nested(BudgetShape) budget?: Budget;
  @Optional(THREAD) thread?: string;
  @Optional(KEY) affinity?: string;

  static crossCheck(request: StartRequest): Mistake[] {
    const { workflow, agent, delay, startAt } = request;
    const mistakes: Mistake[] = [];
    for (const path of ['thread', 'affinity'] as const) {
      if (workflow !== undefined && request[path] !== undefined)
        mistakes.push({ path, message: `${path} goes only with agent. In a workflow, set it on the step.` });
    }
    if ((workflow === undefined) === (agent === undefined)) {
      mistakes.push({ path: 'workflow', message: 'Give exactly one of workflow and agent.' });
    }
    if (delay !== undefined && startAt !== undefined) {
      mistakes.push({ path: 'startAt', message: 'Give at most one of delay and startAt.' });
    }
    return mistakes;
  }
}

export class ReasonShape {
  @Optional(MESSAGE) reason?: string;
}

export class BulkCancelShape implements BulkCancelRequest {
  @Required(MESSAGE) reason!: string;
  @Optional(oneOf(RUN_STATES)) state?: RunState;
  @Optional(PLAIN_NAME) workflow?: string;
  @Optional(PLAIN_NAME) agent?: string;
  @Optional(KEY) fairnessKey?: string;
  @Optional(DURATION) olderThan?: string;
  @Optional(BOOLEAN) dryRun?: boolean;
  @Optional(label(1024)) after?: string;
}

export class InterruptShape implements InterruptRequest {
  @Optional(label(MAX_MESSAGE_LENGTH)) step?: string;
  @Required(MESSAGE) reason!: string;
  @Opaque() instructions?: Json;
}

class GrantShape implements Grant {
  @Optional(integer(1, MAX_ROUNDS)) rounds?: number;
  @Optional(integer(1, MAX_USAGE)) tokens?: number;
  @Optional(number(0, MAX_USAGE)) costUsd?: number;
}

export class ReviewDecisionShape implements ReviewDecision {
  @Required(oneOf(['approve', 'reject', 'correct'])) verdict!: ReviewDecision['verdict'];
  @Opaque() output?: Json;
  @Optional(MESSAGE) reason?: string;
  @Nested(GrantShape) grant?: Grant;

  static crossCheck({ verdict, output, grant }: ReviewDecision): Mistake[] {
    if (grant && verdict !== 'approve')
      return [
        { path: 'grant', message: `grant goes only with the verdict "approve", not with "${verdict}".` },
      ];
    if (verdict === 'correct') {
      return output === undefined
        ? [{ path: 'output', message: 'output is missing: a correction needs one.' }]
        : [];
    }
    const message = `output goes only with the verdict "correct", not with "${verdict}".`;
    return output === undefined || output === null ? [] : [{ path: 'output', message }];
  }
}
