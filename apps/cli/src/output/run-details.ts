import type { RunView } from '#sdk';
import { formatFailure, formatGrant, formatUsage, fromNow, glimpse, stateSpan, timeTaken } from './format.js';
import { printFields, printTable } from './table.js';
import { dim, red, stdout } from './terminal.js';

const timeOf = (time: string | undefined): string | undefined => time && `${time} (${fromNow(time)})`;

export function printRun(run: RunView): void {
  printFields({
    Run: run.id,
    Workflow: run.workflow,
    Agent: run.agent,
    State: stateSpan(run.state),
    Frozen: run.frozen && 'yes (see muster freezes)',
    Error: run.error && red(formatFailure(run.error)),
    Created: timeOf(run.createdAt),
    Start: timeOf(run.startAt),
    Took: timeTaken(run),
    Expires: timeOf(run.expiresAt),
    Used: formatUsage(run.usage),
    Budget: formatGrant(run.budget),
    Key: run.fairnessKey,
    Parent: run.parent,
    Schedule: run.schedule,
    Erased: timeOf(run.erasedAt),
    Input: glimpse(run.input),
  });
  stdout.line();
  printTable(Object.entries(run.steps), {
    step: ([name]) => name,
    state: ([, { state }]) => stateSpan(state),
    attempts: ([, { attempts }]) => attempts,
    'child run': ([, step]) => step.run,
    result: ([, { output, error }]) =>
      error ? red(formatFailure(error)) : output === undefined ? undefined : glimpse(output, 70),
  });
  if (run.output === undefined) return;
  stdout.line();
  stdout.line(dim('OUTPUT'));
  stdout.json(run.output);
}
