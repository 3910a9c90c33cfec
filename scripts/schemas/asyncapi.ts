import type ts from 'typescript';
import { agentQueue, EXCHANGES } from '#bus';
import { HEADERS, HELLO_ROUTE, MAX_REPLIES_PER_MESSAGE } from '#contracts';
import { alternativesOf, inProject, type Schema, Types } from './types.js';

const SHAPES = inProject('libs/contracts/src/validation/wire-shapes.ts');

const to = (path: string) => ({ $ref: `#/${path}` });
const byExchange = (name: string, type: string) => ({
  amqp: { is: 'routingKey', exchange: { name, type, durable: true, autoDelete: false } },
});
const message = (name: string) => ({ [name]: to(`components/messages/${name}`) });

/** A reply's type says what the coordinator has once it has filled in defaults. Its shape says what must be sent. */
function replySchemas(types: Types, union: string): Schema[] {
  return alternativesOf(types.exported(union)).map((type) => {
    const { name } = type.symbol;
    const reference = types.schemaOf(type);
    const sent = types.objectOf(types.exported(`${name.replace(/Reply$/, '')}Shape`, SHAPES));
    const schema = types.named[name] as ReturnType<Types['objectOf']>;
    schema.required = ['type', ...sent.required];
    if (sent.properties.error) schema.properties.error = sent.properties.error;
    return reference;
  });
}

/** The wire protocol, from an agent's side. */
export function asyncApi(program: ts.Program, version: string): Schema {
  const types = new Types(program);
  const reply = { oneOf: replySchemas(types, 'TaskReply') };
  const [hello] = replySchemas(types, 'Hello');
  const taskHeaders = Object.fromEntries(Object.values(HEADERS).map((name) => [name, { type: 'string' }]));
  const answered = { channel: to('channels/verdicts') };
  const persistent = { amqp: { deliveryMode: 2 } };
  return {
    asyncapi: '3.0.0',
    info: {
      title: 'A Muster agent',
      version,
      description:
        'The messages that an agent and Muster exchange. docs/protocol.md has the rules of their order.',
    },
    defaultContentType: 'application/json',
    channels: {
      tasks: {
        address: agentQueue('{namespace}', '{agent}'),
        description: `Muster declares this queue, and fills it through the exchange ${EXCHANGES.tasks}.`,
        parameters: { namespace: { default: 'default' }, agent: { description: "The agent's name." } },
        messages: message('task'),
        bindings: { amqp: { is: 'queue', queue: { durable: true, exclusive: false, autoDelete: false } } },
      },
      replies: {
        address: '{route}',
        parameters: { route: { description: "The task's reply_to." } },
        messages: message('replies'),
        bindings: byExchange(EXCHANGES.replies, 'direct'),
      },
      hellos: {
        address: HELLO_ROUTE,
        messages: message('hello'),
        bindings: byExchange(EXCHANGES.replies, 'direct'),
      },
      verdicts: {
        address: 'amq.rabbitmq.reply-to',
        description:
          'Consume it with no-ack, on the channel that publishes the replies, and name it as their reply_to.',
        messages: message('verdicts'),
      },
    },
    operations: {
      takeTask: { action: 'receive', channel: to('channels/tasks'), bindings: { amqp: { ack: true } } },
      reply: { action: 'send', channel: to('channels/replies'), reply: answered, bindings: persistent },
      sayHello: { action: 'send', channel: to('channels/hellos'), reply: answered },
    },
    components: {
      messages: {
        task: {
          headers: { type: 'object', properties: taskHeaders, required: [HEADERS.hash] },
          payload: types.schemaOf(types.exported('TaskMessage')),
        },
        replies: {
          summary: 'One reply, or several to tasks that share a reply_to.',
          payload: {
            oneOf: [
              to('components/schemas/Reply'),
              { type: 'array', items: to('components/schemas/Reply'), maxItems: MAX_REPLIES_PER_MESSAGE },
            ],
          },
        },
        hello: { payload: hello },
        verdicts: { payload: { type: 'array', items: types.schemaOf(types.exported('Verdict')) } },
      },
      schemas: { Reply: reply, ...types.named },
    },
  };
}
