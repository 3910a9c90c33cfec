import {
  type CallToolResult,
  type ListToolsResult,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import { TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { didYouMean, isObject, type Json, type JsonObject, quoted } from '#contracts';
import { VERSION } from '#service/package';
import type { Deputy } from '../deputy.js';
import { FLEET_TOOLS } from './fleet-tools.js';
import { resultOfRefusal, served } from './results.js';
import { RunTasks } from './run-tasks.js';
import { ToolCall } from './tool-call.js';
import { inputFor, workflowTool } from './workflow-tools.js';

const TOOLS_IN_PAGE = 200;

const INSTRUCTIONS =
  'A fleet of agents. Each workflow is a tool, and each call of one starts a durable run. ' +
  'If a run is not finished when its call returns, follow it with get_run rather than calling the tool again.';

/** A server for one request, whose message is `body`. */
export function serverFor(deputy: Deputy, body: Json | undefined): McpServer {
  const tasks = new TasksExtension(new RunTasks(deputy, body));
  const mcp = new McpServer(
    { name: 'muster', version: VERSION },
    { instructions: INSTRUCTIONS, extensions: [tasks] },
  );
  mcp.server.registerCapabilities({ tools: {} });
  mcp.server.setRequestHandler('tools/list', ({ params }) =>
    served(deputy, 'tools/list', () => listTools(deputy, params?.cursor)),
  );
  mcp.server.setRequestHandler('tools/call', ({ params }, context) =>
    callTool(new ToolCall(deputy, context), params.name, argumentsIn(body)),
  );
  return mcp;
}

/** As they came, since the SDK's checked copy drops a key named `__proto__`. */
const argumentsIn = (body: Json | undefined): JsonObject =>
  isObject(body) && isObject(body.params) && isObject(body.params.arguments) ? body.params.arguments : {};

/** Only what the caller may use. */
async function listTools(deputy: Deputy, cursor = ''): Promise<ListToolsResult> {
  const own = FLEET_TOOLS.filter(({ isFor }) => isFor(deputy)).map(({ tool }) => tool);
  const workflows = (await deputy.skills()).filter(
    ({ id, target }) => target.workflow !== undefined && id > cursor,
  );
  const page = workflows.slice(0, TOOLS_IN_PAGE);
  return {
    tools: [...page.map(workflowTool), ...(cursor === '' ? own : [])],
    ...(workflows.length > page.length && { nextCursor: page.at(-1)?.id }),
  };
}

/** A refusal is the tool's own error, so that a model can read it and do better. */
async function callTool(call: ToolCall, name: string, args: JsonObject): Promise<CallToolResult> {
  const { deputy } = call;
  try {
    const result = await use(call, name, args);
    deputy.count('tools/call', 'ok');
    return result;
  } catch (error) {
    const refusal = error instanceof ProtocolError ? undefined : deputy.refusalOf(error);
    deputy.count('tools/call', refusal?.code ?? 'not-found');
    if (!refusal) throw error;
    return resultOfRefusal(refusal);
  }
}

async function use(call: ToolCall, name: string, args: JsonObject): Promise<CallToolResult> {
  const own = FLEET_TOOLS.find(({ tool }) => tool.name === name);
  if (own) return own.use(call, args);
  const skill = await call.deputy.namespace.skills.find(name);
  if (skill?.target.workflow !== undefined)
    return call.run({ ...skill.target, input: inputFor(skill, args) });
  const { tools } = await listTools(call.deputy);
  const hint = skill
    ? ' It is an agent: use run_agent.'
    : didYouMean(
        name,
        tools.map((tool) => tool.name),
      );
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${quoted(name)}.${hint}`);
}
