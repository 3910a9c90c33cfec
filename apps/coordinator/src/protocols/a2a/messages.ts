import type { Message, Part } from '@a2a-js/sdk';
import { ContentTypeNotSupportedError } from '@a2a-js/sdk/errors';
import {
  isObject,
  type Json,
  type JsonObject,
  quoted,
  type ReviewDecision,
  ReviewDecisionShape,
  type ReviewView,
} from '#contracts';
import { checked, invalid } from '../../http/checks.js';

const READABLE = /^(|text\/[^;]+|application\/([\w.-]+\+)?json)(;.*)?$/i;
const VERDICT = /^\s*(approve|reject)(?:\s*:\s*(\S.*)|\s*\.?\s*)$/is;

/** What a message says: all its text, and its one piece of data. */
export interface Content {
  text: string | undefined;
  data: Json | undefined;
}

export function contentOf({ parts }: Message): Content {
  if (parts.length === 0) throw invalid('message.parts', 'message.parts must have at least one part.');
  parts.forEach(checkPart);
  const texts = parts.flatMap(({ content }) => (content?.$case === 'text' ? [content.value] : []));
  const [data, more] = parts.flatMap(({ content }) =>
    content?.$case === 'data' ? [content.value as Json] : [],
  );
  if (more !== undefined) throw invalid('message.parts', 'message.parts can have one data part at most.');
  return { text: texts.length > 0 ? texts.join('\n') : undefined, data };
}

/** A file's URL is never fetched. */
function checkPart({ content, mediaType }: Part, index: number): void {
  const place = `message.parts[${index}]`;
  if (!content) throw invalid(place, `${place} has neither text nor data.`);
  if (content.$case === 'raw' || content.$case === 'url')
    throw new ContentTypeNotSupportedError(
      `${place} is a file. Post it to /v1/blobs, and send the answer in a data part.`,
    );
  if (!READABLE.test(mediaType))
    throw new ContentTypeNotSupportedError(
      `${place} is ${quoted(mediaType)}. Send text/plain or application/json.`,
    );
}

/** Text is a string, unless there is data beside it or the schema wants an object: then it is the field `text`. */
export function inputOf({ text, data }: Content, schema: Json | undefined): Json {
  if (text === undefined) return data ?? null;
  if (data === undefined) return isObject(schema) && schema.type === 'object' ? { text } : text;
  if (isObject(data) && !Object.hasOwn(data, 'text')) return { ...data, text };
  throw invalid('message.parts', 'Beside text, the data part must be an object that has no field "text".');
}

/** The id of the review that an answer is for. Undefined if it names none, and none is open. */
export function reviewMeant({ data }: Content, open: ReviewView[]): string | undefined {
  const named = isObject(data) ? data.review : undefined;
  if (named !== undefined) return open.find(({ id }) => id === named)?.id;
  if (open.length <= 1) return open[0]?.id;
  const ids = open.map(({ id }) => id).join(', ');
  throw invalid('review', `Several reviews are open. Send a data part whose "review" is one of ${ids}.`);
}

/** Only a plain "approve" approves: a verdict is never guessed from free text. */
export function decisionOf({ text, data }: Content, { reason: kind }: ReviewView): ReviewDecision {
  const given = (fields: JsonObject): ReviewDecision => checked(ReviewDecisionShape, fields, 'The answer');
  if (isObject(data) && (data.verdict ?? data.review) !== undefined) {
    const { review, ...decision } = data;
    return given(decision);
  }
  if (kind === 'question') return given({ verdict: 'correct', output: inputOf({ text, data }, undefined) });
  const [, verdict, reason] = (data === undefined && VERDICT.exec(text ?? '')) || [];
  if (verdict) return given({ verdict: verdict.toLowerCase(), ...(reason && { reason }) });
  throw invalid(
    'message.parts',
    'Answer "approve", "approve: REASON" or "reject: REASON", or send a data part { verdict, output, reason }.',
  );
}
