import {
  checkRequest,
  type Declaration,
  DeclarationShape,
  ENVELOPE_BYTES,
  isObject,
  type Json,
  type Limits,
  MAX_DURATION_MS,
  MAX_ERROR_CODE_LENGTH,
  type Mistake,
  Nested,
  Opaque,
  Optional,
  parseJson,
  Refusal,
  rules,
  TaskError,
  type Usage,
  UsageShape,
  type WorldModel,
  WorldModelShape,
} from '#contracts';
import type { Task } from '#sdk';
import { recordAll } from './records.js';
import { spendReported } from './reported-usage.js';
import type { Variables } from './variables.js';

class ErrorShape {
  @Optional(rules.text(MAX_ERROR_CODE_LENGTH)) code?: string;
  @Optional(rules.text(Infinity)) message?: string;
  @Optional(rules.BOOLEAN) retryable?: boolean;
  @Optional(rules.number(0, MAX_DURATION_MS)) retryAfterMs?: number;
  @Optional(rules.BOOLEAN) holdGate?: boolean;
}

/** All that a hosted agent can say of an attempt. */
class AnswerShape {
  @Opaque() output?: Json;
  @Nested(ErrorShape) error?: ErrorShape;
  @Nested(UsageShape) usage?: Usage;
  @Nested(DeclarationShape) declaration?: Declaration;
  @Nested(WorldModelShape) worldModel?: WorldModel;
  @Optional(rules.ARRAY) toolCalls?: Json[];
  @Optional(rules.ARRAY) notes?: Json[];

  static crossCheck({ output, error }: AnswerShape): Mistake[] {
    // Some languages write null for what is absent.
    const hasOne = error ? (output ?? null) === null : output !== undefined;
    return hasOne ? [] : [{ message: 'It must have either an output or an error.' }];
  }
}

export const maxAnswerBytes = ({ maxPayloadBytes }: Limits): number => maxPayloadBytes + ENVELOPE_BYTES;

/** As with a module's output, no retry is spent on an answer of the wrong form. */
export const invalidReply = (message: string): TaskError =>
  new TaskError(message, { code: 'invalid-reply', retryable: false });

export function parseAnswerJson(text: string, what: string): Json {
  try {
    return parseJson(text, what);
  } catch (error) {
    throw error instanceof Refusal ? invalidReply(error.message) : error;
  }
}

/** Records an answer's usage, declaration and world model, and then gives its output or throws its error. */
export function settle(given: unknown, task: Task, variables: Variables): unknown {
  // What was spent counts, even if the rest of the answer does not.
  spendReported(isObject(given) && given.usage, task);
  const answer = checkRequest(AnswerShape, given, 'The answer');
  if (answer instanceof Refusal) throw invalidReply(variables.hide(answer.message));
  const mistake = recordAll(answer, task, variables);
  if (mistake) throw invalidReply(mistake.message);
  const { output, error, declaration, worldModel } = answer;
  if (error) throw new TaskError(variables.hide(error.message || 'The agent gave no reason.'), error);
  if (declaration) task.declare(declaration);
  if (worldModel) task.believe(worldModel);
  return output;
}
