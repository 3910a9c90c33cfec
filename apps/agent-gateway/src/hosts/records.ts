import { checkRequest, isObject, type Json, MAX_RECORDS, Refusal, ToolCallShape } from '#contracts';
import type { Task } from '#sdk';
import type { Variables } from './variables.js';

/** Puts the tool calls and notes of a hosted agent's answer in the trace. Answers what is wrong with them, if anything. */
export function recordAll(
  { toolCalls = [], notes = [] }: { toolCalls?: Json[]; notes?: Json[] },
  task: Task,
  variables: Variables,
): Refusal | undefined {
  for (const [index, given] of toolCalls.entries()) {
    const call = checkRequest(ToolCallShape, withoutSecrets(given, variables), `toolCalls[${index}]`);
    if (call instanceof Refusal) return call;
    void task.recordTool(call);
  }
  // The work is done by now, so a note that the trace has no room for must not undo it.
  for (const [index, note] of notes.slice(0, MAX_RECORDS).entries())
    task.note(`#note-${task.id}-${index}`, withoutSecrets(note, variables)).catch(() => undefined);
  return undefined;
}

function withoutSecrets(value: Json, variables: Variables): Json {
  return JSON.parse(JSON.stringify(value), (_key, member: Json) => {
    if (typeof member === 'string') return variables.hide(member);
    if (!isObject(member)) return member;
    return Object.fromEntries(Object.entries(member).map(([key, inner]) => [variables.hide(key), inner]));
  }) as Json;
}
