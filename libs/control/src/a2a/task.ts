import {
  isObject,
  type Json,
  needsPerson,
  type ProgressView,
  type ReviewView,
  type RunState,
  type RunView,
} from '#contracts';
import type { Standing } from '../operations/standings.js';

/** A2A's objects as they go over the wire. */
export type A2aPart = ({ text: string } | { data: Json | object } | { url: string } | { raw: string }) & {
  filename?: string;
  mediaType?: string;
};

export interface A2aStatus {
  state: string;
  timestamp: string;
  message?: { messageId: string; taskId: string; contextId: string; role: 'ROLE_AGENT'; parts: A2aPart[] };
}

export interface A2aTask {
  id: string;
  contextId: string;
  status: A2aStatus;
  artifacts?: { artifactId: string; name: string; parts: A2aPart[] }[] | undefined;
  metadata: object;
}

const CONTENTS = ['text', 'data', 'url', 'raw'];
const LABELS = ['filename', 'mediaType'];

export const a2aStateOf = (state: RunState): string => `TASK_STATE_${state.toUpperCase().replace('-', '_')}`;

/** A run that came another way is a context by itself. */
export const a2aContextOf = (run: RunView): string => run.a2a?.contextId ?? run.id;

export function a2aTaskOf({ run, since, reviews }: Standing): A2aTask {
  const { id, workflow, agent, usage, output = null } = run;
  const parts = partsAbout(run, reviews);
  const messageId = `${reviews.map((review) => review.id).join('+') || id}-${run.state}`;
  return {
    id,
    contextId: a2aContextOf(run),
    status: {
      state: a2aStateOf(run.state),
      timestamp: since,
      message: parts && message(run, messageId, parts),
    },
    artifacts:
      output === null ? undefined : [{ artifactId: 'output', name: 'output', parts: partsOf(output) }],
    metadata: { muster: { workflow, agent, usage } },
  };
}

export const a2aStatusOfProgress = (run: RunView, { seq, at, data }: ProgressView): A2aStatus => ({
  state: a2aStateOf(needsPerson(run.state) ? run.state : 'working'),
  timestamp: at,
  message: data === null ? undefined : message(run, `${run.id}-progress-${seq}`, partsOf(data)),
});

const message = (run: RunView, messageId: string, parts: A2aPart[]): A2aStatus['message'] => ({
  messageId,
  taskId: run.id,
  contextId: a2aContextOf(run),
  role: 'ROLE_AGENT',
  parts,
});

/** Words for a person or a model, and the same as data for a program. */
function partsAbout({ error, frozen }: RunView, reviews: ReviewView[]): A2aPart[] | undefined {
  if (error) return [{ text: error.message }, { data: { error } }];
  if (reviews.length > 0) return [{ text: reviews.map(askedBy).join('\n') }, { data: { reviews } }];
  return frozen && [{ text: 'The run is frozen, until an operator resumes it.' }];
}

function askedBy(review: ReviewView): string {
  const how = review.reason === 'question' ? 'Send the answer.' : 'Answer "approve", or "reject: REASON".';
  return `${describeReview(review)} ${how}`;
}

const MAX_QUOTED_LENGTH = 1000;

export function describeReview({ id, step, reason, message: words, actual, expected }: ReviewView): string {
  return [
    `The step ${step} waits for a person (${reason}, review ${id}).`,
    words,
    `Value: ${quote(actual)}.`,
    expected !== undefined && `Expected: ${quote(expected)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function quote(value: Json): string {
  const text = JSON.stringify(value);
  return text.length > MAX_QUOTED_LENGTH
    ? `${text.slice(0, MAX_QUOTED_LENGTH).replace(/\p{Cs}$/u, '')}… (cut short)`
    : text;
}

/** Text stays text, and `{ $parts }` lets an agent choose its own, such as files. All else is data. */
function partsOf(value: Json): A2aPart[] {
  if (typeof value === 'string') return [{ text: value }];
  const chosen = isObject(value) && Object.keys(value).length === 1 ? value.$parts : undefined;
  return Array.isArray(chosen) && chosen.length > 0 && chosen.every(isPart)
    ? (chosen as A2aPart[])
    : [{ data: value, mediaType: 'application/json' }];
}

function isPart(value: Json): boolean {
  if (!isObject(value)) return false;
  const [content = '', another] = Object.keys(value).filter((key) => !LABELS.includes(key));
  const isTyped = Object.entries(value).every(
    ([key, member]) => key === 'data' || typeof member === 'string',
  );
  return CONTENTS.includes(content) && another === undefined && isTyped;
}
