import { type Answer, type Colleague, type Json, type JsonObject, TaskError } from '#contracts';
import type { Subtask, Task } from '#sdk';
import type { ModelTool, ModelTools, ToolOutcome } from './tools.js';

const text = (description: string): Json => ({ type: 'string', description });
const list = (description: string): Json => ({ type: 'array', items: { type: 'string' }, description });
const oneOf = (colleagues: readonly Colleague[]): Json => ({
  type: 'string',
  enum: colleagues.map(({ name }) => name),
});
const fields = (properties: JsonObject): JsonObject => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
});
const introduced = (colleagues: readonly Colleague[]): string =>
  colleagues.map(({ name, description }) => `\n- ${name}${description ? `: ${description}` : ''}`).join('');

const BRIEF = {
  input: { description: 'What the agent works on, as any JSON.' },
  objective: text('What it must achieve.'),
  outputFormat: text('The form that its answer must have.'),
  tools: list('The tools that it may use, by name.'),
  sources: list('Where it should look.'),
  boundaries: list('What it must leave alone.'),
  callBudget: { type: 'integer', minimum: 0, description: 'How many tool calls it may make.' },
};

/** The task's ways to turn to other agents, as far as it has any. */
export function colleagueTools(task: Task, self: string): ModelTools {
  const tools: ModelTools = new Map();
  const others = task.crew?.members.filter(({ name }) => name !== self) ?? [];
  if (others.length > 0) tools.set('handoff', handoff(task, others));
  if (task.roster.length > 0) tools.set('delegate', delegate(task));
  if (task.hasAdvisor) tools.set('consult', consult(task));
  return tools;
}

const handoff = (task: Task, others: Colleague[]): ModelTool => ({
  description: `Passes the work to another member of your crew, and ends your part in it. The members:${introduced(others)}`,
  inputSchema: fields({
    to: oneOf(others),
    input: { description: 'All that the member needs, as any JSON.' },
  }),
  // A step, so that a later turn doesn't earn the same refusal again.
  call: (key, { to, input }) =>
    task.step(key, () =>
      unlessRefused(
        task,
        task.handoff(to as string, input).then(() => ({ result: null })),
      ),
    ),
});

const delegate = (task: Task): ModelTool => ({
  description: 'Has an agent of your roster do a subtask, and gives its answer.',
  inputSchema: fields({ agent: oneOf(task.roster), ...BRIEF }),
  call(key, args) {
    // Only what was offered: a model has no say in threads, grants or time limits. The coordinator checks the rest.
    const subtask = Object.fromEntries(['agent', ...Object.keys(BRIEF)].map((name) => [name, args[name]]));
    return unlessRefused(task, task.delegate(key, subtask as unknown as Subtask).then(outcomeOf));
  },
});

const consult = (task: Task): ModelTool => ({
  description: 'Puts a question to your advisor, who knows nothing of your task but what you tell it.',
  inputSchema: fields({ question: text('The question, with all that is needed to answer it.') }),
  call: (key, { question }) => unlessRefused(task, task.consult(key, question).then(outcomeOf)),
});

const outcomeOf = ({ output, error }: Answer): ToolOutcome =>
  error ? { error: error.message } : { result: output };

/** The model is told of a refusal, and can try something else. */
async function unlessRefused(task: Task, request: Promise<ToolOutcome>): Promise<ToolOutcome> {
  try {
    return await request;
  } catch (error) {
    if (task.signal.aborted || !(error instanceof TaskError)) throw error;
    return { error: error.message };
  }
}
