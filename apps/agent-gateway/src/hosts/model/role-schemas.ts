import type { JsonObject } from '#contracts';

/** What the patterns expect of the agents that play a part in them. */
export const ROLE_SCHEMAS = {
  /** A verifier's. Its reasons come first, so that a model thinks before it judges. */
  verdict: {
    type: 'object',
    required: ['score', 'pass'],
    properties: {
      feedback: { type: 'string', description: 'What is wrong with the artefact, if anything.' },
      failed: {
        type: 'array',
        items: { type: 'integer' },
        description: 'The checks that it fails, counted from 0.',
      },
      score: { type: 'number', minimum: 0, maximum: 1 },
      pass: { type: 'boolean', description: 'Whether it meets the objective and every check.' },
    },
  },
  /** That of a cycle's planner. */
  plan: {
    type: 'object',
    description: 'Has exactly one of tasks, output and impossible.',
    properties: {
      plan: { type: 'string', description: 'Your plan, for a person to read.' },
      conflict: { type: 'string', description: 'How the results so far contradict each other, if they do.' },
      tasks: {
        type: 'array',
        description: "This round's work. You are asked again with its results.",
        items: {
          type: 'object',
          required: ['key', 'agent', 'input'],
          properties: {
            key: { type: 'string', description: 'A name for the task.' },
            agent: { type: 'string', description: 'One of your roster.' },
            input: { description: 'What the agent works on, as any JSON.' },
            needs: {
              type: 'array',
              items: { type: 'string' },
              description: 'The keys of the tasks that it builds on.',
            },
          },
        },
      },
      output: { description: 'The final result, once the goal is met.' },
      impossible: { type: 'string', description: "Why the goal can't be met." },
    },
  },
} satisfies Record<string, JsonObject>;
