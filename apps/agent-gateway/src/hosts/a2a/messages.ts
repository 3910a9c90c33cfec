import { hash } from 'node:crypto';
import { type AgentCard, Part, SendMessageRequest, type Task as RemoteTask } from '@a2a-js/sdk';
import { isObject, type Json } from '#contracts';
import { textOfValue, valueOfText } from '../text.js';

export interface Letter {
  /** The same seed gives the same `messageId`, by which an agent can drop a repeat. */
  seed: string;
  value: unknown;
  metadata: object;
  /** The task whose question this answers. */
  about?: RemoteTask;
}

export const digestOf = (text: string): string => hash('sha256', text).slice(0, 32);

export function requestOf({ seed, value, metadata, about }: Letter, card: AgentCard): SendMessageRequest {
  // A card is only JSON from elsewhere, whatever its type says.
  const modes = (card.defaultInputModes as string[] | undefined) ?? [];
  const takesData = modes.some((mode) => /json|\*\/\*/i.test(mode));
  const isData = takesData && typeof value !== 'string' && value !== null;
  const part = isData ? { data: value, mediaType: 'application/json' } : { text: textOfValue(value) };
  return SendMessageRequest.fromJSON({
    message: {
      messageId: digestOf(seed),
      role: 'ROLE_USER',
      parts: [part],
      metadata,
      taskId: about?.id,
      contextId: about?.contextId,
    },
    // Only a task whose id is known can be canceled.
    configuration: { returnImmediately: true, historyLength: 0 },
  });
}

export const textIn = (parts: Part[] = []): string =>
  parts.map(({ content }) => (content?.$case === 'text' ? content.value : '')).join('');

export const usageIn = ({ metadata }: Pick<RemoteTask, 'metadata'>): unknown =>
  isObject(metadata?.muster) ? metadata.muster.usage : undefined;

/** One data part is its value, and text alone is its text. Anything else keeps A2A's form. */
export function valueOf(parts: Part[] = []): Json {
  const [first] = parts;
  if (!first) return null;
  if (parts.length === 1 && first.content?.$case === 'data') return first.content.value as Json;
  if (parts.every(({ content }) => content?.$case === 'text')) return valueOfText(textIn(parts));
  return { parts: parts.map((part) => Part.toJSON(part) as Json) };
}

/** That of its artifact, a list for several, or with none that of its last words. */
export function outputOf({ artifacts, status }: RemoteTask): Json {
  const values = artifacts.map(({ parts }) => valueOf(parts));
  return values.length > 1 ? values : (values[0] ?? valueOf(status?.message?.parts));
}
