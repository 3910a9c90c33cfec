import { type JsonObject, type TaskRequest } from '#contracts';
import { type Task, TaskError } from '#worker';
import { never } from './host.js';
import type { Move } from './minds/move.js';

/** Makes the moves as a handler would, through its `task`, and gives what the handler returns. */
export async function perform(moves: Move[], task: Task): Promise<unknown> {
  for (const move of moves) {
    if (move.type === 'result') {
      if (move.declaration) task.declare(move.declaration);
      return move.output;
    }
    if (move.type === 'failure')
      throw new TaskError(move.error.message, { code: move.error.code, retryable: false });
    if (move.type === 'silence') return never();
    try {
      await involveOthers(move, task);
    } catch (error) {
      if (!(error instanceof TaskError) || task.signal.aborted) throw error;
    }
    if (task.signal.aborted) break;
  }
  return undefined;
}

function involveOthers(
  move: Extract<Move, { type: 'call' | 'suspend' | 'handoff' }>,
  task: Task,
): Promise<unknown> {
  if (move.type === 'handoff') return task.handoff(move.to, move.input);
  if (move.type === 'suspend')
    return Promise.all(Object.entries(move.requests).map(([key, one]) => request(key, one, task)));
  if (move.op === 'topic.publish') return task.topics.publish(move.key, move.args.topic, move.args.body);
  if (move.op === 'note.add') return task.note(move.key, move.args.note);
  if (move.op === 'tool.record') return task.recordTool(move.args);
  if (move.op === 'trace.search') return task.trace.search(move.args.text);
  const { awaited, ...letter } = move.args;
  return awaited ? task.mail.request(move.key, letter) : task.mail.send(move.key, letter);
}

function request(key: string, raw: JsonObject, task: Task): Promise<unknown> {
  const one = raw as Exclude<TaskRequest, { type: 'authorize' }>;
  switch (one.type) {
    case 'delegate':
      return task.delegate(key, one);
    case 'consult':
      return task.consult(key, one.question);
    case 'ask':
      return task.ask(key, one.question, one);
    case 'wait':
      return one.for === undefined ? task.waitFor(key, one.signal ?? '', one) : task.sleep(key, one.for);
  }
}
