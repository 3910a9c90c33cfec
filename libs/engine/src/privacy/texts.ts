import { isObject, type Json } from '#contracts';

/**
 * The fields of a run's events that hold nothing of a payload: names, codes, counts and hashes.
 * Any other field is taken to be able to quote one, so a new field is sealed and masked until it is listed.
 */
const STRUCTURE = new Set(
  `action actsFor affectedAgents agent ancestors authority believed blame blobs boundary budget build by code
  contextId contract current errorType fairnessKey fallbackTriggered from grant grants handedOffTo hash instance
  keyStem name nonce of op origin path peer plan principal privacy reads run saving scope shadowOf state step stillStale
  parentAction tier traceId usage user verdict verifiers wanted webhooks within workflow`.split(/\s+/),
);

/** Fields that are structure in some events, and free text in others. */
const STRUCTURE_IN = new Set([
  'answer-addressed review',
  'control-returned because',
  'control-returned to',
  'review-decided approvers',
  'review-opened reason',
  'run-frozen target',
  'run-submitted labels',
  'step-skipped because',
  'task-handed-off to',
  'watch-tripped expected',
  'watch-tripped missing',
  'watch-tripped to',
  'watch-tripped watch',
]);

/** Objects that are structure but for one member. */
const WORDS_IN = new Map([
  ['declaration', 'sourceVersion'],
  ['decision', 'reason'],
  ['rewindOf', 'reason'],
]);

/** Whether this field of an event could quote a payload. */
export function isFreeText(type: string, field: string, value: unknown): boolean {
  if (type === 'step-advanced') return true;
  if (typeof value === 'number' || typeof value === 'boolean' || value === null) return false;
  return !STRUCTURE.has(field) && !STRUCTURE_IN.has(`${type} ${field}`);
}

/** What is left of a free text without its words: a failure's code, a declaration's figures, a list's length. */
export function outlineOf(field: string, value: Json, blank: string): Json {
  const words = WORDS_IN.get(field);
  if (words && isObject(value)) return value[words] === undefined ? value : { ...value, [words]: blank };
  if (field !== 'state' && isObject(value) && typeof value.code === 'string')
    return { code: value.code, message: blank };
  return Array.isArray(value) ? value.map(() => blank) : blank;
}
