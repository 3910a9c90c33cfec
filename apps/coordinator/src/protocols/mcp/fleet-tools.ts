import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import {
  ACTS,
  CLIENT_ADDRESS,
  type Json,
  type JsonObject,
  MailDraftShape,
  Opaque,
  Optional,
  ReasonShape,
  Required,
  rules,
} from '#contracts';
import type { Standing } from '#control';
import { checked, SEQ } from '../../http/checks.js';
import { pageOf } from '../../routes/page-of.js';
import type { Deputy } from '../deputy.js';
import { resultOf } from './results.js';
import { MAX_WAIT_MS, type ToolCall } from './tool-call.js';

const ARGUMENTS = 'The call';
const MESSAGES_IN_PAGE = 50;
const AGENTS_IN_PAGE = 200;

/** Their names have an underscore, which no workflow's can. */
interface FleetTool {
  tool: Tool;
  isFor: (deputy: Deputy) => boolean;
  use: (call: ToolCall, args: JsonObject) => Promise<CallToolResult>;
}

class ListAgents {
  @Optional(rules.KEY) after?: string;
}

class RunAgent {
  @Required(rules.KEY) agent!: string;
  @Opaque() input?: Json;
  @Optional(rules.THREAD) thread?: string;
}

class ReadMailbox {
  @Optional(rules.KEY) address?: string;
  @Optional(SEQ) after?: string;
  @Optional(rules.oneOf(['unread', 'all'])) state?: 'unread' | 'all';
}

class GetRun {
  @Required(rules.KEY) run!: string;
  @Optional(rules.BOOLEAN) wait?: boolean;
}

class CancelRun extends ReasonShape {
  @Required(rules.KEY) run!: string;
}

const text = (description: string) => ({ type: 'string', description });
const takes = (properties: JsonObject, ...required: string[]): Tool['inputSchema'] => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});
const AFTER = text('The "next" of the page before.');
const READ_ONLY = { readOnlyHint: true };

const briefly = ({
  run: { id, workflow, agent, state, frozen, output, error, usage },
  reviews,
}: Standing): CallToolResult =>
  resultOf({ run: id, workflow, agent, state, frozen, output, error, usage, reviews });

export const FLEET_TOOLS: FleetTool[] = [
  {
    tool: {
      name: 'list_agents',
      description:
        "Lists the fleet's agents, each with what it does and the JSON Schema of its input, if it has one.",
      inputSchema: takes({ after: AFTER }),
      annotations: READ_ONLY,
    },
    isFor: (deputy) => deputy.may('GET /v1/definitions'),
    async use({ deputy }, args) {
      const query = { after: checked(ListAgents, args, ARGUMENTS).after, limit: AGENTS_IN_PAGE };
      await deputy.permit('GET /v1/definitions');
      return resultOf(pageOf(await deputy.namespace.skills.agents(), query, ({ name }) => name));
    },
  },
  {
    tool: {
      name: 'run_agent',
      description: 'Sends a task to one agent, and gives its output.',
      inputSchema: takes(
        {
          agent: text('A name from list_agents.'),
          input: { description: 'Any JSON that the agent takes.' },
          thread: text('Tasks with the same thread come with the earlier ones as their history.'),
        },
        'agent',
      ),
    },
    isFor: (deputy) => deputy.may('POST /v1/runs'),
    use: (call, args) => call.run(checked(RunAgent, args, ARGUMENTS)),
  },
  {
    tool: {
      name: 'send_mail',
      description:
        'Leaves a message for an agent that has a mailbox, which reads it with its next task. Answers come to read_mailbox.',
      inputSchema: takes({
        to: text('An agent. It can be left out with inReplyTo.'),
        body: { description: 'Any JSON.' },
        act: { type: 'string', enum: [...ACTS], description: 'By default, inform. A request wants a reply.' },
        inReplyTo: text('The id of a message from read_mailbox.'),
        conversation: text('A name that ties messages together.'),
      }),
    },
    isFor: (deputy) => deputy.may('POST /v1/mail'),
    async use({ deputy, idempotencyKey }, args) {
      await deputy.permit('POST /v1/mail');
      const draft = checked(MailDraftShape, args, ARGUMENTS);
      return resultOf(await deputy.namespace.mail.send(draft, { idempotencyKey, actor: deputy.call.actor }));
    },
  },
  {
    tool: {
      name: 'read_mailbox',
      description:
        'Reads the messages that agents have sent to clients, oldest first. It marks none as read.',
      inputSchema: takes({
        address: text(`By default ${CLIENT_ADDRESS}. Else an agent, whose mailbox is read.`),
        state: { type: 'string', enum: ['unread', 'all'] },
        after: text('Only those after this seq.'),
      }),
      annotations: READ_ONLY,
    },
    isFor: (deputy) => deputy.may('GET /v1/mailboxes/:address/messages'),
    async use({ deputy }, args) {
      await deputy.permit('GET /v1/mailboxes/:address/messages');
      const { address = CLIENT_ADDRESS, ...query } = checked(ReadMailbox, args, ARGUMENTS);
      return resultOf(await deputy.namespace.mail.messages(address, { ...query, limit: MESSAGES_IN_PAGE }));
    },
  },
  {
    tool: {
      name: 'get_run',
      description: "Gives a run's state, with its output or error, or what it waits for a person to decide.",
      inputSchema: takes(
        {
          run: text("The run's id."),
          wait: {
            type: 'boolean',
            description: `By default it waits up to ${MAX_WAIT_MS / 1000} s for the run to finish.`,
          },
        },
        'run',
      ),
      annotations: READ_ONLY,
    },
    isFor: (deputy) => deputy.may('GET /v1/runs/:id'),
    async use(call, args) {
      const { run, wait = true } = checked(GetRun, args, ARGUMENTS);
      return briefly(await (wait ? call.wait(run, MAX_WAIT_MS) : call.deputy.read(run)));
    },
  },
  {
    tool: {
      name: 'cancel_run',
      description: 'Cancels a run, and stops its agents.',
      inputSchema: takes({ run: text("The run's id."), reason: text('It goes in the record.') }, 'run'),
      annotations: { destructiveHint: true, idempotentHint: true },
    },
    isFor: (deputy) => deputy.may('POST /v1/runs/:id/cancel'),
    async use({ deputy }, args) {
      const { run, reason } = checked(CancelRun, args, ARGUMENTS);
      await deputy.cancel(run, reason);
      return briefly(await deputy.read(run));
    },
  },
];
