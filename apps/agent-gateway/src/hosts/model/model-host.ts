import { systemClock } from '#clock';
import { type Feedback, type Json, type JsonObject, TaskError } from '#contracts';
import { misfitOf, read, type Reader, readSchema } from '#definitions';
import type { Task } from '#sdk';
import { withTaskErrors } from '../failure.js';
import type { Host } from '../host.js';
import { formatFor, isTelling } from './answer-format.js';
import { colleagueTools } from './colleague-tools.js';
import { McpTools, readToolSources } from './mcp-tools.js';
import { systemPrompt, userPrompt } from './prompt.js';
import { readProvider } from './provider.js';
import { ROLE_SCHEMAS } from './role-schemas.js';
import { type Assignment, converse } from './tool-loop.js';

const CALLS = { default: 20, max: 100 };
const DEFAULT_VALIDITY_MS = 60 * 60_000;

const longText = read.matching(/\S/, 'text');
const outputSchema: Reader<Json> = (field) =>
  typeof field.value === 'string' ? ROLE_SCHEMAS[read.oneOf('verdict', 'plan')(field)] : readSchema(field);

/** `kind: Model`: has a language model do each task, with the tools that the file and the task give it. */
export const host: Host = (keys, site) => {
  const provider = readProvider(keys, site);
  const prompt = keys.optional('prompt', longText);
  const ownSchema = keys.optional('output', outputSchema);
  const isEnforced = keys.optional('structuredOutput', read.flag) ?? true;
  const sources = readToolSources(keys, site);
  const maxCalls = keys.optional('maxCalls', read.whole(0, CALLS.max)) ?? CALLS.default;
  const validForMs = keys.optional('validFor', read.duration) ?? DEFAULT_VALIDITY_MS;

  async function run(input: unknown, task: Task): Promise<Json> {
    const { contract, promised, brief } = task;
    if (contract && !promised) {
      const message = `The model can't be told the schema of ${contract}. Add "model: ${provider.model}" to the Agent "${site.name}".`;
      throw new TaskError(message, { code: 'invalid-definition', retryable: false });
    }
    const schema = [promised?.output, brief?.outputFormat, ownSchema].find(isTelling);
    const { required, minConfidence } = promised?.declaration ?? {};
    const mustDeclare = required === true || minConfidence !== undefined;
    const format = formatFor(schema, mustDeclare);
    const flawIn = (text: string): Feedback | undefined => {
      const { output } = format.read(text);
      // The coordinator checks only what a contract or a brief demands.
      const misfit = schema && schema === ownSchema ? misfitOf(schema, output, 'output') : undefined;
      return (
        misfit && {
          code: 'invalid-reply',
          message: `The answer does not fit its schema: ${misfit.message}`,
          output,
        }
      );
    };
    const callBudget = Math.min(maxCalls, brief?.callBudget ?? maxCalls);
    const text = await answer(task, format.schema, { prompt: userPrompt(input, task), callBudget, flawIn });
    const flaw = flawIn(text);
    if (flaw) throw new TaskError(flaw.message, { code: flaw.code });

    const { output, confidence } = format.read(text);
    if (mustDeclare) {
      const expirationTimestamp = new Date(systemClock.now() + validForMs).toISOString();
      task.declare({ confidenceScore: confidence, sourceVersion: provider.model, expirationTimestamp });
    }
    return output;
  }

  async function answer(task: Task, schema: JsonObject | undefined, assignment: Assignment): Promise<string> {
    const tools = colleagueTools(task, site.name);
    // A planner's roster is its cycle's, which gives the tasks out.
    if (ownSchema === ROLE_SCHEMAS.plan) tools.delete('delegate');
    const mcp = new McpTools(task, site);
    try {
      await mcp.addTo(tools, sources);
      const model = await provider.connect(task);
      const system = systemPrompt(prompt, schema);
      const setting = { task, provider, model, system, schema: isEnforced ? schema : undefined, tools };
      return await converse(setting, assignment);
    } finally {
      mcp.close();
    }
  }

  return {
    run: withTaskErrors(site, 'model-failed', run),
    model: provider.model,
    ownFiles: sources.flatMap(({ server }) => server.ownFiles),
  };
};
