import { isObject, type Json, type JsonObject, orRefusal, parseJson, Refusal } from '#contracts';

const FENCED = /^```(?:json)?[ \t]*\r?\n(.*)\n```$/is;
const HOISTED = /^#\/(?:\$defs|definitions)\//;

const CONFIDENCE = {
  type: 'number',
  minimum: 0,
  maximum: 1,
  description: 'How likely it is that the answer is right.',
};

/** Whether a schema says anything, and is therefore worth telling a model. */
export const isTelling = (schema: Json | undefined): schema is JsonObject =>
  isObject(schema) && Object.keys(schema).length > 0;

export interface AnswerFormat {
  /** What the model is asked for. Undefined for free text. */
  schema: JsonObject | undefined;
  /** Text that is no JSON stays text, so that the breach of the contract tells the model so. */
  read(text: string): { output: Json; confidence?: number | undefined };
}

/** Providers take only the schema of an object. Any other answer, and one that comes with a confidence, is wrapped. */
export function formatFor(given: JsonObject | undefined, withConfidence: boolean): AnswerFormat {
  if (!given && !withConfidence) return { schema: undefined, read: (text) => ({ output: text }) };
  const { $schema, $id, ...schema } = given ?? { type: 'string' };
  const isObjectAlone =
    schema.type === undefined ? (schema.properties ?? schema.required) : schema.type === 'object';
  if (isObjectAlone && !withConfidence)
    return { schema: { ...schema, type: 'object' }, read: (text) => ({ output: jsonIn(text) }) };
  return { schema: wrapped(schema, withConfidence), read: (text) => unwrapped(jsonIn(text)) };
}

function wrapped(schema: JsonObject, withConfidence: boolean): JsonObject {
  const moved = (key: string, value: unknown): unknown =>
    key === '$ref' && typeof value === 'string' && /^#(?:\/|$)/.test(value) && !HOISTED.test(value)
      ? `#/properties/answer${value.slice(1)}`
      : value;
  const { $defs, definitions, ...answer } = JSON.parse(JSON.stringify(schema, moved)) as JsonObject;
  const properties = { answer, ...(withConfidence && { confidence: CONFIDENCE }) };
  return {
    type: 'object',
    required: Object.keys(properties),
    properties,
    additionalProperties: false,
    ...($defs !== undefined && { $defs }),
    ...(definitions !== undefined && { definitions }),
  };
}

function unwrapped(value: Json): ReturnType<AnswerFormat['read']> {
  if (!isObject(value) || value.answer === undefined) return { output: value };
  const { answer, confidence } = value;
  const isShare = typeof confidence === 'number' && confidence >= 0 && confidence <= 1;
  return { output: answer, confidence: isShare ? confidence : undefined };
}

function jsonIn(text: string): Json {
  const trimmed = text.trim();
  const value = orRefusal(() => parseJson(FENCED.exec(trimmed)?.[1] ?? trimmed, 'The answer'));
  return value instanceof Refusal ? text : value;
}
