export { AmqpBus, type AmqpBusOptions } from './amqp/amqp-bus.js';
export * from './bus.js';
export { MemoryBroker, type MemoryBrokerOptions } from './memory/memory-broker.js';
export type { MemoryBus, MessageKind } from './memory/memory-bus.js';
export { MAX_MESSAGE_BYTES } from './refusals.js';
export * from './topology.js';
export { RoutingBus } from './vhosts/routing-bus.js';
export * from './vhosts/whereabouts.js';
