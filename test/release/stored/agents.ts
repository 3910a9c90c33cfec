// The agents of every fixture. Released fixtures hold their outcomes, so add agents, and change none.
import { text } from 'node:stream/consumers';
import { type BlobRef, TaskError } from '#contracts';
import type { AgentHandler, Task } from '#worker';

/** Before the upgrade or after it. */
export type Era = 'before' | 'after';

type Handlers = Record<string, (input: never, task: Task) => unknown>;

const echo = (input: unknown): unknown => input;
const fail = (): never => {
  throw new TaskError('It broke.', { code: 'broke' });
};

const BRIEF = {
  objective: 'Repeat it.',
  outputFormat: 'The same text.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 1,
};

/** Nothing serves these before the upgrade, so their tasks wait. */
const LATECOMERS: Handlers = {
  absent: echo,
  narrow: echo,
  paced: echo,
  unacked: echo,
  judge: () => ({ score: 1, pass: true }),
  reader: (_, { mail, topics }) => [...mail.unread, ...topics.unread].map(({ body }) => body),
  filer: async (file: BlobRef, task) => text(await task.blobs.read(file)),
};

function handlersIn(era: Era): Handlers {
  const stall = (): Promise<void> => new Promise((resolve) => era === 'after' && resolve());
  const mended = era === 'after' ? echo : fail;

  async function saveAndStall(_: unknown, task: Task): Promise<object> {
    const saved = await task.step('era', () => era);
    task.progress('half-way');
    await stall();
    return { saved, finished: era };
  }

  async function sort(input: string): Promise<string> {
    if (input === 'stall') await stall();
    return input;
  }

  return {
    ...(era === 'after' && LATECOMERS),
    echo,
    benched: echo,
    broken: fail,
    flaky: mended,
    rationed: mended,
    tripped: mended,
    stalls: saveAndStall,
    lapses: saveAndStall,
    sorter: sort,
    'next-sorter': sort,
    greeter: (input, task) => task.handoff('absent', input),
    planner: ({ round, results }: { round: number; results: { output: unknown }[] }) =>
      round === 1
        ? { tasks: [{ key: 'only', agent: 'absent', input: era }] }
        : { output: results[0]?.output },
    async lead(input, task) {
      const saved = await task.step('era', () => era);
      const { output } = await task.delegate('part', { ...BRIEF, agent: 'absent', input });
      return { saved, output };
    },
    async asker(_, task) {
      const [answer, signal] = await Promise.all([
        task.ask('question', 'Which?'),
        task.waitFor('signal', 'go', { ttl: '2h' }),
        task.sleep('nap', '10m'),
      ]);
      return [answer.output, signal.output];
    },
    async writer(body, task) {
      const { output } = await task.mail.request('letter', { to: '@client', body, ttl: '2h' });
      return output?.body;
    },
    async tutor(input: string, task) {
      await sort(input);
      // The turns themselves would be masked.
      return task.history.map((turn) => (turn.input as string).length);
    },
    async scribe(input, task) {
      task.spend({ inputTokens: 7, outputTokens: 3, costUsd: 0.25 });
      task.declare({ confidenceScore: 0.9 });
      task.believe({ sources: { rates: '1' } });
      await task.note('finding', input);
      await task.recordTool({ tool: 'search', args: { for: input }, result: 'found', durationMs: 5 });
      return input;
    },
  };
}

export const agentsIn = (era: Era): AgentHandler[] =>
  Object.entries(handlersIn(era)).map(([name, run]) => ({ name, run, concurrency: 8 }));
