import {
  type Bus,
  type Consumer,
  DEAD_LETTER_QUEUE,
  type Delivery,
  type MemoryBus,
  type Message,
} from '#bus';
import type { Verdict } from '#contracts';
import type { ReplyCheck } from '../checks/replies.js';
import type { Stage } from '../stage.js';
import { type Host, never } from './host.js';

/** The broker user of agents that set no `reply_to`, and so can't be answered. */
export const DEAF_USER = 'deaf';

export const verdictsIn = ({ body }: Message): Verdict[] => JSON.parse(body.toString()) as Verdict[];

/** The bus as one process has it. Once that is dead, nothing goes out and nothing comes in. */
export function linkBus({ world, referee }: Stage, host: Host, bus: MemoryBus, replies?: ReplyCheck): Bus {
  const reach = <Answer>(call: () => Promise<Answer>): Promise<Answer> =>
    host.isAlive ? host.hear(call()) : never();

  function watched(given: Delivery, queue: string): Delivery {
    const delivery: Delivery = {
      ...given,
      replyTo: given.userId === DEAF_USER ? undefined : given.replyTo,
      ack() {
        if (!host.passes('before ack')) return;
        replies?.acked(delivery);
        given.ack();
      },
      requeue() {
        replies?.requeued(delivery);
        if (host.isAlive) given.requeue();
      },
    };
    replies?.delivered(delivery, queue === DEAD_LETTER_QUEUE);
    return delivery;
  }

  const entering = (queue: string, handler: (delivery: Delivery) => void) => (delivery: Delivery) =>
    host.enter(() => handler(watched(delivery, queue)));

  const linked = (consumer: Consumer): Consumer => ({
    get isActive() {
      return consumer.isActive;
    },
    resize: (size) => reach(() => consumer.resize(size)),
    cancel: () => reach(() => consumer.cancel()),
  });

  return {
    declareFleet: (partitions) => reach(() => bus.declareFleet(partitions)),
    declareAgent: (namespace, agent) => reach(() => bus.declareAgent(namespace, agent)),
    inspect: (queue) => reach(() => bus.inspect(queue)),
    publishTask(to, message) {
      if (!host.passes('before publish')) return never();
      referee.ledger.published(message, to.instance);
      const confirmed = bus.publishTask(to, message);
      host.passes('after publish');
      return host.hear(confirmed);
    },
    publishReplies: (route, message) => reach(() => bus.publishReplies(route, message)),
    publishCommands: (partition, message) => reach(() => bus.publishCommands(partition, message)),
    publishVerdicts(address, message) {
      if (!host.passes('before verdict')) return;
      const verdicts = verdictsIn(message);
      for (const verdict of verdicts) {
        referee.attempts.verdictPublished(verdict);
        if (verdict.error)
          world.count('outcome', `${verdict.type || 'reply'} refused: ${verdict.error.code}`);
        else if (verdict.type === 'hello') referee.affinity.heard(verdict.id);
      }
      replies?.answered(address, verdicts);
      bus.publishVerdicts(address, message);
    },
    onVerdicts: (handler) => bus.onVerdicts((message) => host.enter(() => handler(message))),
    consume: (queue, prefetch, handler) => linked(bus.consume(queue, prefetch, entering(queue, handler))),
    consumeOwn: (queue, handler, onOpen) =>
      linked(bus.consumeOwn(queue, entering(queue, handler), () => host.enter(onOpen))),
    logins: bus.logins,
    health: () => bus.health(),
    onHealth: (listener) => bus.onHealth((health) => host.enter(() => listener(health))),
    close: () => bus.close(),
  };
}
