import type { ConsumeMessage, XDeath } from 'amqplib';
import type { Delivery, Message } from '../bus.js';
import { EXCHANGES, namespaceOfQueue } from '../topology.js';

export function toMessage({ content, properties }: ConsumeMessage): Message {
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(properties.headers ?? {})) {
    if (typeof value === 'string') headers[name] = value;
  }
  return { body: content, headers, replyTo: properties.replyTo as string | undefined };
}

export function toDelivery(received: ConsumeMessage, ack: () => void, requeue: () => void): Delivery {
  const { body, headers, replyTo } = toMessage(received);
  const { routingKey } = received.fields;
  const userId = received.properties.userId as string | undefined;
  return { body, headers, replyTo, exchange: originOf(received), routingKey, userId, ack, requeue };
}

/** Anyone can write an `x-death` header, so it is read only on what the broker itself has dead-lettered. */
function originOf({ fields, properties }: ConsumeMessage): string {
  if (fields.exchange !== EXCHANGES.deadLetters) return fields.exchange;
  const latest = properties.headers?.['x-death']?.[0] as Partial<XDeath> | null | undefined;
  if (typeof latest?.exchange !== 'string') return fields.exchange;
  // RabbitMQ 3.10 keeps a publisher's own entry if that names the right queue. So only the queue is sure.
  const isPosing = latest.exchange === EXCHANGES.tasks && namespaceOfQueue(latest.queue ?? '') === undefined;
  return isPosing ? EXCHANGES.replies : latest.exchange;
}
