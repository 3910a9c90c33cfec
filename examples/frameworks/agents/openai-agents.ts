import { Agent, OpenAIChatCompletionsModel, Runner, tool } from '@openai/agents';
import { defineAgent } from 'muster-bus';
import OpenAI from 'openai';
import { findOrder, INSTRUCTIONS } from './orders.js';
import { asTaskError, provider } from './provider.js';

/** Left on, the SDK uploads each run's trace to OpenAI. */
const runner = new Runner({ tracingDisabled: true });

/** The agent as you would have it without Muster. */
function buildAgent() {
  const { baseURL, model, apiKey } = provider();
  const { name, description, schema: parameters, run: execute } = findOrder;
  return new Agent({
    name: 'Clerk',
    instructions: INSTRUCTIONS,
    model: new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey, maxRetries: 0 }), model),
    tools: [tool({ name, description, parameters, execute })],
  });
}

export default defineAgent({
  name: 'openai-clerk',
  description: 'Answers a question about an order, with the OpenAI Agents SDK.',
  concurrency: 8,
  async run({ question }: { question: string }, task) {
    try {
      const result = await runner.run(buildAgent(), question, { stream: true, signal: task.signal });
      for await (const event of result) {
        if (event.type === 'run_item_stream_event') task.progress({ event: event.name });
        // Spent as each response ends, so that a cancel or a failure loses none of it.
        if (event.type === 'raw_model_stream_event' && event.data.type === 'response_done') {
          const { inputTokens, outputTokens } = event.data.response.usage;
          task.spend({ inputTokens, outputTokens });
        }
      }
      await result.completed;
      return { answer: result.finalOutput };
    } catch (error) {
      throw asTaskError(error);
    }
  },
});
