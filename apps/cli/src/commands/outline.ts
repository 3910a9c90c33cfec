import type { OutlineStep, RunOutline } from '#contracts';
import { withClient } from '../action.js';
import type { Define } from '../commands.js';
import { listed, roughly, stateSpan } from '../output/format.js';
import { printTable } from '../output/table.js';
import { red, stdout } from '../output/terminal.js';

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .action(
      withClient(async ({ client, print }, run: string) =>
        print(await client.readings.outline(run), printOutline),
      ),
    );

const doerOf = ({ agent, workflow, agents = [] }: OutlineStep): string | undefined =>
  agent ?? workflow ?? listed(agents);

function printOutline({ run, state, steps, cause }: RunOutline): void {
  printTable(steps, {
    step: ({ path }) => path,
    kind: ({ kind }) => kind,
    by: doerOf,
    state: (step) => stateSpan(step.state),
    took: ({ durationMs }) => (durationMs === undefined ? undefined : roughly(durationMs)),
    error: ({ errorCode }) => errorCode && red(errorCode),
    marks: ({ marks = [] }) => listed(marks),
    'child run': ({ childRun }) => childRun,
    review: ({ review }) => review,
    'why it waits': ({ wait }) => wait?.detail,
  });
  stdout.line(`The run ${run} is `, stateSpan(state), cause ? `, because of ${cause}.` : '.');
}
