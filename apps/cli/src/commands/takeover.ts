import type { Command } from 'commander';
import type { ChangeView, TakeoverRequest } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { readOptional, VALUE_FORMS } from '../input/read-value.js';
import { printDifferences } from '../output/differences.js';
import { bold, dim, stdout, yellow } from '../output/terminal.js';

type Action = TakeoverRequest['action'];

interface Options {
  output?: string;
  input?: string;
  agent?: string;
}

const DONE: Record<Action, string> = {
  supply: 'is given its output',
  edit: 'is done again with another input',
  reassign: 'goes to another agent',
  skip: 'is skipped',
  retry: 'is done again',
};

export const define: Define = (command) => {
  const about = (name: string, summary: string): Command =>
    command.command(name).description(summary).argument('<run>', "the frozen run's id");
  const change = (action: Action, summary: string): Command =>
    about(action, summary)
      .argument('<step>', "the step's name, or its path as the trace has it")
      .action(
        withClient((context: Context<Options>, id: string, step: string) =>
          takeOver(context, id, { step, action }),
        ),
      );

  change('supply', "Give a step its output, in its agent's place").requiredOption(
    '--output <value>',
    VALUE_FORMS,
  );
  change('edit', 'Have a task done again with another input').requiredOption('--input <value>', VALUE_FORMS);
  change('reassign', 'Have another agent do a task').requiredOption('--agent <name>', 'that agent');
  change('skip', 'Skip a step, and the steps that need it');
  change('retry', 'Have a task done again from its start');
  about('compare', 'Show expected against actual, as you must before resuming').action(withClient(compare));
  about('close', 'Close the takeover, and leave the run frozen')
    .requiredOption('--reason <text>', 'why; kept in the trace')
    .action(withClient(close));
};

async function takeOver(
  { client, options, print }: Context<Options>,
  id: string,
  change: TakeoverRequest,
): Promise<void> {
  const request = {
    ...change,
    agent: options.agent,
    input: await readOptional(options.input, '--input'),
    output: await readOptional(options.output, '--output'),
  };
  print(await client.takeovers.change(id, request), () => {
    stdout.line(`Once the run resumes, ${change.step} ${DONE[change.action]}.`);
    stdout.line(`Next: muster takeover compare ${id}`);
  });
}

async function compare({ client, print }: Context<object>, id: string): Promise<void> {
  print(await client.takeovers.compare(id), ({ changes }) => {
    changes.forEach(printChange);
    stdout.line(`Next: muster resume ${id} --reason TEXT`);
  });
}

function printChange({ step, action, agent, differences, masked }: ChangeView): void {
  stdout.line(bold(step), ` ${DONE[action]}`, agent ? `: ${agent}` : '');
  if (masked) stdout.line(yellow('What is masked is not compared.'));
  if (differences.length === 0) stdout.line(dim('No field that is shown differs.'));
  else printDifferences(differences, ['expected', 'actual']);
  stdout.line();
}

async function close({ client, options, print }: Context<{ reason: string }>, id: string): Promise<void> {
  print(await client.takeovers.close(id, options.reason), () =>
    stdout.line(`The run ${id} has no open takeover now.`),
  );
}
