import { AIMessage, HumanMessage, SystemMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { defineAgent } from 'muster-bus';
import { findOrder, INSTRUCTIONS } from './orders.js';
import { asTaskError, provider } from './provider.js';

/** The graph as you would have it without Muster. */
function buildGraph() {
  const { baseURL, model, apiKey } = provider();
  const tools = [tool(findOrder.run, findOrder)];
  // Not `streaming: true`, with which it downloads a tokenizer to estimate usage. The graph's stream is enough.
  const chat = new ChatOpenAI({ model, apiKey, configuration: { baseURL }, maxRetries: 0 });
  return new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }, config) => ({
      messages: [await chat.bindTools(tools).invoke([new SystemMessage(INSTRUCTIONS), ...messages], config)],
    }))
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition)
    .addEdge('tools', 'model')
    .compile();
}

export default defineAgent({
  name: 'langgraph-clerk',
  description: 'Answers a question about an order, with a LangGraph graph.',
  concurrency: 8,
  async run({ question }: { question: string }, task) {
    let answer = '';
    try {
      const stream = await buildGraph().stream(
        { messages: [new HumanMessage(question)] },
        { streamMode: ['updates', 'messages'], signal: task.signal },
      );
      for await (const [mode, update] of stream) {
        if (mode === 'messages') {
          if (update[0].text) task.progress({ text: update[0].text });
          continue;
        }
        // Spent as each node ends, so that a cancel or a failure loses none of it.
        for (const message of update.model?.messages ?? []) {
          if (!AIMessage.isInstance(message)) continue;
          const { input_tokens: inputTokens = 0, output_tokens: outputTokens = 0 } =
            message.usage_metadata ?? {};
          task.spend({ inputTokens, outputTokens });
          answer = message.text;
        }
      }
    } catch (error) {
      throw asTaskError(error);
    }
    return { answer };
  },
});
