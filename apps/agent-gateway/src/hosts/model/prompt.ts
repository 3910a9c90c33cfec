import type { Feedback, JsonObject } from '#contracts';
import type { Task } from '#sdk';
import { describeTask } from '../describe-task.js';
import { textOfValue } from '../text.js';

/** The parts of a briefing that a model is told, each with its heading. The rest are tools, or none of its business. */
const HEADINGS = {
  history: 'Earlier tasks in this thread, oldest first',
  crew: 'Your crew',
  roster: 'Your roster: the agents that you can give work to',
  needs: 'Results that this task builds on',
  mail: 'Your unread mail',
  topics: 'Unread messages on your topics',
  retrospective: 'How you used your tools last time',
  brief:
    'Your brief. Meet its objective, in its outputFormat. Keep to its tools, sources, boundaries and callBudget',
  instructions: 'Instructions from a person, oldest first. They come before all of the above',
};

/** No input, mail or result gets the weight of a system prompt. */
export function systemPrompt(own: string | undefined, schema: JsonObject | undefined): string | undefined {
  // Not every server shows the model the schema that it enforces.
  const format =
    schema && `Give your final answer as JSON alone, fitting this JSON Schema:\n${JSON.stringify(schema)}`;
  return [own, format].filter(Boolean).join('\n\n') || undefined;
}

/** The input as it is, or with a briefing, each part as one line of JSON, so that no value can pass for a heading. */
export function userPrompt(input: unknown, task: Task): string {
  const { briefing } = describeTask(task);
  const sections = Object.entries(HEADINGS)
    .filter(([part]) => part in briefing)
    .map(([part, heading]) => section(heading, briefing[part]));
  // Providers refuse a message that is blank.
  if (sections.length === 0) return textOfValue(input).trim() ? textOfValue(input) : JSON.stringify(input);
  return [...sections, section('The input', input)].join('\n\n');
}

export function repairPrompt({ message, output, hints }: Feedback): string {
  return [
    output !== undefined && section('Your last answer', output),
    section('Why it did not count', message),
    hints?.length && section('What to mend', hints),
    'Give the whole answer again, corrected.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

const section = (heading: string, value: unknown): string => `# ${heading}\n${JSON.stringify(value)}`;
