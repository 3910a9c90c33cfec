import type { Tool } from '@modelcontextprotocol/client';
import { didYouMean, quoted, TaskError } from '#contracts';
import { read } from '#definitions';
import type { Task } from '#sdk';

const MAX_LISTED = 20;

export const toolName = read.matching(/^[^\s\p{Cc}]{1,128}$/u, "a tool's name");

export function toolNamed(name: string, tools: Tool[]): Tool {
  const found = tools.find((tool) => tool.name === name);
  if (found) return found;
  const names = tools.map((tool) => tool.name);
  const hint = didYouMean(name, names) || ` It has ${names.slice(0, MAX_LISTED).join(', ') || 'none'}.`;
  throw new TaskError(`The MCP server has no tool ${quoted(name)}.${hint}`, {
    code: 'unknown-tool',
    retryable: false,
  });
}

/** A shadow must change nothing, and a server can't be expected to know what a shadow is. */
export const reasonNotToCall = ({ name, annotations }: Tool, { shadow }: Task): string | undefined =>
  shadow && annotations?.readOnlyHint !== true
    ? `This task is a shadow, which may change nothing, and the tool ${quoted(name)} is not marked as read-only.`
    : undefined;
