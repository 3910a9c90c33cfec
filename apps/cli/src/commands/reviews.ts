import type { Command } from 'commander';
import { kindOf, MAX_ROUNDS } from '#contracts';
import type { ReviewDecision } from '#sdk';
import { type Context, type ListOptions, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { CliError } from '../errors.js';
import { readValue, VALUE_FORMS } from '../input/read-value.js';
import { addPaging } from '../options/common.js';
import { dollars, wholeNumber } from '../options/parsers.js';
import { fromNow, glimpse, stateSpan } from '../output/format.js';
import { gistOf, printReview } from '../output/review-details.js';
import { printTable } from '../output/table.js';
import { stdout } from '../output/terminal.js';

interface Options {
  reason?: string;
  output: string;
  rounds?: number;
  tokens?: number;
  costUsd?: number;
}

export const define: Define = (command) => {
  addPaging(command)
    .option('--run <id>', 'only those of this run and its child runs')
    .option('--assignee <name>', 'only those assigned to this caller, or to role:NAME')
    .action(withClient(list));
  const about = (name: string, summary: string): Command =>
    command.command(name).description(summary).argument('<id>', "the review's id");

  about('show', 'Show all that is to be judged, and your options').action(
    withClient(async ({ client, print }, id: string) => print(await client.review(id), printReview)),
  );
  about('approve', 'Let the result stand, let the work go on, or answer yes')
    .option(
      '--reason <text>',
      "required if the result differs from the expected one; a cycle's planner gets it",
    )
    .option('--rounds <n>', 'grant a cycle this many more rounds', wholeNumber(1, MAX_ROUNDS))
    .option('--tokens <n>', 'grant a cycle or a run this many more tokens', wholeNumber(1, 1e12))
    .option('--cost-usd <usd>', 'grant a run this many more US dollars', dollars)
    .action(decide('Approved', approval));
  about('reject', 'Fail the step, or decline to answer')
    .requiredOption('--reason <text>', 'why')
    .action(decide('Rejected', () => ({ verdict: 'reject' })));
  about('correct', 'Go on with another result, or answer with any JSON')
    .requiredOption('--output <value>', VALUE_FORMS)
    .option('--reason <text>', "why; required, except for an agent's question or an interrupted task")
    .action(
      decide('Corrected', async ({ output }) => ({
        verdict: 'correct',
        output: await readValue(output, '--output'),
      })),
    );
  about('answer', "Answer an agent's question, or instruct an interrupted task, in words")
    .argument('<text>', 'the agent gets it as a string')
    .action(withClient(answer));
};

const list = (context: Context<ListOptions & { run?: string; assignee?: string }>): Promise<void> =>
  printList(context, {
    page: (query) =>
      context.client.reviews({ run: context.options.run, assignee: context.options.assignee, ...query }),
    none:
      context.options.assignee === undefined
        ? 'Nothing waits for a person.'
        : `No open review has exactly "${context.options.assignee}" among its assignees.`,
    show: (reviews) =>
      printTable(reviews, {
        review: ({ id }) => id,
        step: ({ step }) => step,
        reason: ({ reason }) => reason,
        assignees: ({ assignees }) => assignees?.join(', '),
        approvals: ({ approvals, quorum }) => `${approvals.length} of ${quorum}`,
        opened: ({ openedAt }) => fromNow(openedAt),
        expires: ({ expiresAt }) => fromNow(expiresAt),
        about: (review) => glimpse(gistOf(review), 60),
      }),
  });

function approval({ rounds, tokens, costUsd }: Options): ReviewDecision {
  const isGranting = (rounds ?? tokens ?? costUsd) !== undefined;
  return { verdict: 'approve', grant: isGranting ? { rounds, tokens, costUsd } : undefined };
}

const decide = (done: string, decisionOf: (options: Options) => ReviewDecision | Promise<ReviewDecision>) =>
  withClient(async (context: Context<Options>, id: string) => {
    const { options } = context;
    await submit(context, id, { ...(await decisionOf(options)), reason: options.reason }, done);
  });

async function answer(context: Context<object>, id: string, text: string): Promise<void> {
  const kind = kindOf(await context.client.review(id));
  if (kind !== 'question' && kind !== 'interrupted')
    throw new CliError('not-a-question', `This review takes no answer. See: muster reviews show ${id}`);
  await submit(context, id, { verdict: 'correct', output: text }, 'Answered');
}

async function submit(context: Context<object>, id: string, decision: ReviewDecision, done: string) {
  const run = await context.client.decide(id, decision);
  // A review that awaits more approvals is still open. Any other is not found.
  const open =
    run.state === 'input-required' ? await context.client.review(id).catch(() => undefined) : undefined;
  context.print(run, () => {
    stdout.line(`${done}. The run ${run.id} is `, stateSpan(run.state), '.');
    if (open) stdout.line(`The review ${open.id} has ${open.approvals.length} of ${open.quorum} approvals.`);
  });
}
