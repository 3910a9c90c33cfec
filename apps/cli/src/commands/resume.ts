import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addTarget, targetIn, type TargetOptions } from '../options/freeze-target.js';
import { printFreezes, subjectOf } from '../output/freezes.js';
import { stdout, yellow } from '../output/terminal.js';

export const define: Define = (command) => addTarget(command).action(withClient(resume));

async function resume(
  { client, options, print }: Context<TargetOptions>,
  run: string | undefined,
): Promise<void> {
  const { scope, target } = targetIn(run, options);
  const answer = await {
    run: () => client.freezes.resumeRun(target, options.reason),
    agent: () => client.freezes.resumeAgent(target, options.reason),
    namespace: () => client.freezes.resumeNamespace(options.reason),
  }[scope]();
  print(answer, ({ freezes }) => {
    const subject = subjectOf({ scope, target });
    if ('closedAt' in answer) stdout.line(`The run ${target} is ${answer.state}.`);
    else if (freezes.length === 0) stdout.line(`Resumed ${subject}.`);
    else {
      stdout.line(
        yellow(`No freeze of its own is left on ${subject}, but these still hold it or a part of it:`),
      );
      printFreezes(freezes);
    }
  });
}
