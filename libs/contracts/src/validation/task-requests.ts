import type { Delegation, TaskRequest } from '../cooperation.js';
import { type Mistake, Refusal } from '../errors.js';
import { isObject, type Json } from '../json.js';
import { MAX_MESSAGE_LENGTH } from '../limits.js';
import { quoted, SIGNAL_NAME } from '../names.js';
import { checkRequest } from './requests.js';
import {
  CHECKPOINT_KEY,
  DURATION,
  GRANT_NAME,
  integer,
  KEY,
  listOf,
  oneOf,
  POSITIVE_DURATION,
  prose,
  type Rule,
  THREAD,
} from './rules.js';
import { mistakeIn, Opaque, Optional, Required, type Shape } from './shape.js';

const MAX_BRIEF_ITEMS = 100;
const MAX_OBJECTIVE_LENGTH = 32_000;

const POINT = prose(MAX_MESSAGE_LENGTH);
const POINTS = listOf(POINT, MAX_BRIEF_ITEMS);
const FORMAT: Rule = {
  expected: 'a description in words, or a JSON Schema',
  accepts: (value) => isObject(value) || POINT.accepts(value),
};
const SIGNAL: Rule = {
  expected: 'a name of up to 63 letters, digits, dots, hyphens and underscores',
  accepts: (value) => typeof value === 'string' && SIGNAL_NAME.test(value),
};

class DelegationShape implements Delegation {
  @Required(KEY) agent!: string;
  @Required(prose(MAX_OBJECTIVE_LENGTH)) objective!: string;
  @Required(FORMAT) outputFormat!: Delegation['outputFormat'];
  @Required(POINTS) tools!: string[];
  @Required(POINTS) sources!: string[];
  @Required(POINTS) boundaries!: string[];
  @Required(integer(0, 1_000_000)) callBudget!: number;
  @Optional(integer(1, Number.MAX_SAFE_INTEGER)) maxAnswerBytes?: number;
  @Opaque() input?: Json;
  @Optional(THREAD) thread?: string;
  @Optional(KEY) affinity?: string;
  @Optional(listOf(GRANT_NAME, MAX_BRIEF_ITEMS)) grants?: string[];
  @Optional(POSITIVE_DURATION) ttl?: string;
}

const needsQuestion = ({ question }: { question?: Json }): Mistake[] =>
  (question ?? null) === null ? [{ path: 'question', message: 'question is missing.' }] : [];

class ConsultShape {
  @Opaque() question!: Json;
  static crossCheck = needsQuestion;
}

class AskShape {
  @Opaque() question!: Json;
  @Optional(POSITIVE_DURATION) ttl?: string;
  static crossCheck = needsQuestion;
}

class AuthorizeShape {
  @Required(GRANT_NAME) grant!: string;
  @Optional(POINT) reason?: string;
  @Optional(POSITIVE_DURATION) ttl?: string;
}

class WaitShape {
  @Optional(DURATION) for?: string;
  @Optional(SIGNAL) signal?: string;
  @Optional(POSITIVE_DURATION) ttl?: string;

  static crossCheck(wait: WaitShape): Mistake[] {
    return (wait.for === undefined) === (wait.signal === undefined)
      ? [{ path: 'for', message: 'Give exactly one of for and signal.' }]
      : [];
  }
}

const SHAPES: Record<TaskRequest['type'], Shape<object>> = {
  delegate: DelegationShape,
  consult: ConsultShape,
  ask: AskShape,
  authorize: AuthorizeShape,
  wait: WaitShape,
};
const TYPE = oneOf(Object.keys(SHAPES));

/** One member of a suspend's `requests`. Its payload is passed on unchecked. */
export function checkTaskRequest(key: string, raw: Json): TaskRequest | Refusal {
  const invalid = (message: string): Refusal =>
    new Refusal('invalid-request', `The request ${quoted(key)} is invalid: ${message}`);
  if (!CHECKPOINT_KEY.accepts(key)) return invalid(mistakeIn('Its key', key, CHECKPOINT_KEY).message);
  if (!isObject(raw)) return invalid('It must be an object.');
  const { type: claimed, ...fields } = raw;
  if (!TYPE.accepts(claimed)) return invalid(mistakeIn('type', claimed, TYPE).message);
  const type = claimed as TaskRequest['type'];
  const request = checkRequest(
    SHAPES[type],
    fields,
    `The ${type === 'delegate' ? 'brief' : 'request'} ${quoted(key)}`,
  );
  if (!(request instanceof Refusal)) return { type, ...request } as TaskRequest;
  return type === 'delegate' ? new Refusal('incomplete-brief', request.message, request.details) : request;
}
