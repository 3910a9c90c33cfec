import { INTERNAL_ERROR, ProtocolError } from '@modelcontextprotocol/client';
import { isObject, TaskError } from '#contracts';
import type { Task } from '#sdk';
import { withTaskErrors } from '../failure.js';
import type { Host } from '../host.js';
import { McpServer } from './server.js';
import { textIn, valueOf } from './session.js';
import { reasonNotToCall, toolName, toolNamed } from './tools.js';

/** `kind: McpTool`: calls one tool for each attempt, with the task's input as its arguments. */
export const host: Host = (keys, site) => {
  const server = new McpServer(keys, site);
  const name = keys.optional('tool', toolName) ?? site.name;

  async function run(input: unknown, task: Task): Promise<unknown> {
    const args = input ?? {};
    if (!isObject(args)) {
      const message = "An MCP tool's input must be an object: its arguments, by name.";
      throw new TaskError(message, { code: 'invalid-input', retryable: false });
    }
    const session = await server.connect(task);
    try {
      // The SDK also learns from the list which arguments go in headers, and what a result must look like.
      const objection = reasonNotToCall(toolNamed(name, await session.tools()), task);
      if (objection) throw new TaskError(objection, { code: 'not-allowed', retryable: false });
      const result = await session.call(name, args, task.idempotencyKey);
      if (result.isError)
        throw new TaskError(textIn(result) || 'The tool gave no reason.', { code: 'tool-failed' });
      return valueOf(result);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      const message = `The MCP server answered with the error ${error.code}: ${error.message}`;
      throw new TaskError(message, { code: 'mcp-failed', retryable: !isOurMistake(error) });
    } finally {
      session.close();
    }
  }

  return { run: withTaskErrors(site, 'mcp-failed', run), ownFiles: server.ownFiles };
};

/** JSON-RPC's own codes, for a request that would be refused again. */
const isOurMistake = ({ code }: ProtocolError): boolean => code <= -32_600 && code !== INTERNAL_ERROR;
