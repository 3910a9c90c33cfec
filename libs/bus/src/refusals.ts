import { quoted, Refusal } from '#contracts';
import { type Message, Unroutable } from './bus.js';

/** RabbitMQ 4's default `max_message_size`. */
export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
/** Names and values together. They must fit in one frame. */
const MAX_HEADER_BYTES = 16 * 1024;
const MAX_KEY_BYTES = 255;

export const CLOSED = 'The bus is closed.';

export const unroutable = (exchange: string, route: string): Unroutable =>
  new Unroutable(`No queue is bound to ${exchange} for the key ${quoted(route)}.`);

/** Refuses what the broker would answer by closing the channel, and so fail other messages with it. */
export function oversized(route: string, message: Message, maxBodyBytes: number): Refusal | undefined {
  let headerBytes = 0;
  for (const [name, value] of Object.entries(message.headers)) {
    headerBytes += Buffer.byteLength(name) + Buffer.byteLength(value);
  }
  return (
    over('The message', message.body.length, maxBodyBytes) ??
    over('The routing key', Buffer.byteLength(route), MAX_KEY_BYTES) ??
    over('The reply address', Buffer.byteLength(message.replyTo ?? ''), MAX_KEY_BYTES) ??
    over('The header table', headerBytes, MAX_HEADER_BYTES)
  );
}

function over(what: string, bytes: number, limit: number): Refusal | undefined {
  if (bytes <= limit) return undefined;
  const message = `${what} is ${bytes} bytes, over the broker's limit of ${limit} bytes.`;
  return new Refusal('payload-too-large', message, { limit });
}
