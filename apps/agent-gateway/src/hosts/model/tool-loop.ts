import type { ModelMessage, ToolResultPart } from 'ai';
import { didYouMean, type Feedback, quoted } from '#contracts';
import { stepUnless } from '../step-unless.js';
import { askModel, budgetSpent, type Reply, type Setting, type ToolCall } from './ask-model.js';
import { repairPrompt } from './prompt.js';
import { textOfValue } from '../text.js';
import type { ModelTools, ToolOutcome } from './tools.js';

const BUDGET_SPENT = 'Your call budget is spent. Call no more tools, and answer with what you have.';
const OVER_BUDGET = { error: 'Not called: your call budget is spent.' };

export interface Assignment {
  prompt: string;
  callBudget: number;
  /** Finds what the coordinator won't. The model gets one chance to mend it. */
  flawIn: (answer: string) => Feedback | undefined;
}

/**
 * Asks the model, and makes the calls that it wants, until it answers. Gives that answer's text.
 *
 * Each reply that has calls is checkpointed, and so is each call's outcome. A later turn, after a delegation, a 429, a
 * breach or a crash, rebuilds the conversation from them, and pays for no token and makes no call a second time.
 */
export async function converse(
  setting: Setting,
  { prompt, callBudget, flawIn }: Assignment,
): Promise<string> {
  const { task, tools } = setting;
  const messages: ModelMessage[] = [{ role: 'user', content: prompt }];
  let { feedback } = task;
  let callsMade = 0;

  const ask = (): Promise<Reply> => {
    // It follows all that is replayed, where the answer that it is about would stand.
    if (feedback) messages.push({ role: 'user', content: repairPrompt(feedback) });
    feedback = undefined;
    if (callsMade < callBudget || tools.size === 0) return askModel(setting, messages, true);
    // Some servers ignore `tool_choice`, so the model is told in words too.
    return askModel(setting, [...messages, { role: 'user', content: BUDGET_SPENT }], false);
  };

  for (let round = 1, mayMend = true; ;) {
    const reply = await stepUnless(task, `reply-${round}`, ask, ({ calls }) => !calls);
    if (!reply.calls) {
      feedback = mayMend ? flawIn(reply.text) : undefined;
      if (!feedback) return reply.text;
      mayMend = false;
      continue;
    }
    round += 1;
    if (callsMade >= callBudget) throw budgetSpent();
    const results = reply.calls.map(async (call) => {
      const number = ++callsMade;
      return resultOf(call, number > callBudget ? OVER_BUDGET : await perform(tools, call, `call-${number}`));
    });
    messages.push(...reply.messages, { role: 'tool', content: await Promise.all(results) });
    // As after a handoff.
    task.signal.throwIfAborted();
  }
}

async function perform(tools: ModelTools, { name, args }: ToolCall, key: string): Promise<ToolOutcome> {
  const tool = tools.get(name);
  if (!tool) return { error: `There is no tool ${quoted(name)}.${didYouMean(name, tools.keys())}` };
  return args ? tool.call(key, args) : { error: 'The arguments must be one JSON object.' };
}

const resultOf = ({ id, name }: ToolCall, { result, error }: ToolOutcome): ToolResultPart => ({
  type: 'tool-result',
  toolCallId: id,
  toolName: name,
  output:
    error === undefined ? { type: 'text', value: textOfValue(result) } : { type: 'error-text', value: error },
});
