import type { RunControls } from '#contracts';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { listed } from '../output/format.js';
import { subjectOf } from '../output/freezes.js';
import { printFields } from '../output/table.js';

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .argument('[step]', 'also show what a takeover can do to this step')
    .action(withClient(controls));

async function controls({ client, print }: Context<object>, run: string, step?: string): Promise<void> {
  print(await client.takeovers.controls(run, step), printControls);
}

function describeTakeover({ changes, compared }: NonNullable<RunControls['takeover']>): string {
  const made = changes.map(({ step, action }) => `${action} ${step}`).join(', ');
  return `${made} (${compared ? 'compared' : 'not yet compared'})`;
}

function printControls(controls: RunControls): void {
  const { freezes, lastFreeze, takeover, signals, rewindOf, rewoundAs, step } = controls;
  printFields({
    'Held by': listed(freezes.map((freeze) => `freeze ${freeze.id} of ${subjectOf(freeze)}`)) ?? 'no freeze',
    'Last freeze': lastFreeze,
    Takeover: takeover && describeTakeover(takeover),
    'Signals awaited': listed(signals.map((signal) => `${signal.name} at ${signal.step}`)),
    'Rewind of': rewindOf && `${rewindOf.run} to ${rewindOf.step}`,
    'Rewound as': rewoundAs,
    'A takeover can': step && (listed(step.actions) ?? 'do nothing to this step'),
    'Reassign to': step && listed(step.agents),
    'Can be rewound to': step && (step.opened ? 'yes' : 'no, it has not opened'),
  });
}
