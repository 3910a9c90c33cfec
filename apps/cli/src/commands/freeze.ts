import type { FreezeView } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { addTarget, targetIn, type TargetOptions } from '../options/freeze-target.js';
import { duration } from '../options/parsers.js';
import { fromNow } from '../output/format.js';
import { subjectOf } from '../output/freezes.js';
import { stdout } from '../output/terminal.js';

interface Options extends TargetOptions {
  ttl?: string;
  interrupt?: boolean;
}

export const define: Define = (command) =>
  addTarget(command)
    .option(
      '--ttl <duration>',
      'then a run fails, and for an agent or the namespace a person is asked',
      duration,
    )
    .option('--interrupt', 'stop running attempts too, rather than hold their results')
    .action(withClient(freeze));

async function freeze({ client, options, print }: Context<Options>, run: string | undefined): Promise<void> {
  const { scope, target } = targetIn(run, options);
  const request = { reason: options.reason, ttl: options.ttl, interrupt: options.interrupt };
  const answer = await {
    run: () => client.freezes.freezeRun(target, request),
    agent: () => client.freezes.freezeAgent(target, request),
    namespace: () => client.freezes.freezeNamespace(request),
  }[scope]();
  const own = answer.freezes.find((one) => one.scope === scope && (one.target ?? '') === target);
  print(answer, () => (own ? announce(own) : stdout.line('It was frozen, and has been resumed since.')));
}

function announce(freeze: FreezeView): void {
  const { id, scope, interrupt, expiresAt } = freeze;
  const running = interrupt
    ? 'Running attempts are stopped.'
    : 'Running attempts finish, and their results are held.';
  stdout.line(`Nothing starts in ${subjectOf(freeze)} from now on. ${running}`);
  const end = scope === 'run' ? 'the run fails' : 'a person is asked';
  stdout.line(`Unless it is resumed, ${end} ${fromNow(expiresAt)}.`);
  stdout.line(`For its evidence: muster evidence export ${id} --out evidence.json`);
}
