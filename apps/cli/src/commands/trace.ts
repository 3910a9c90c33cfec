import { isClosedState } from '#contracts';
import { type EventView, everyItem } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { stateSpan } from '../output/format.js';
import { dim, stdout } from '../output/terminal.js';
import { headingOf, Timeline } from '../output/timeline.js';
import { verify } from './trace-verify.js';

interface Options {
  follow?: boolean;
  brief?: boolean;
  heldOut?: boolean;
  verify?: boolean;
  head?: string;
}

export const define: Define = (command) =>
  command
    .argument('<run>', "the run's id")
    .option('-f, --follow', 'go on until the run closes; with --json, one event to a line')
    .option('--brief', 'leave out scheduling, checkpoints and other routine')
    .option('--held-out', 'also show what verifiers were given and what they said')
    .option('--verify', 'check the stored trace against its hash chain instead; exits 1 if it is broken')
    .option('--head <head>', 'verify, and require a head that an earlier --verify printed')
    .action(withClient(trace));

async function trace({ client, options, print }: Context<Options>, id: string): Promise<void> {
  if (options.verify || options.head !== undefined) return verify({ client, options, print }, id);
  const run = await client.run(id);
  const timeline = new Timeline(run, options.brief ? 'brief' : 'full');
  const { heldOut } = options;
  // The engine is slow to load, so only this option pays for it.
  const isRevealed = heldOut ? (await import('#engine')).isHeldOut : undefined;
  const printEvent = (event: EventView): void => {
    const lines = [timeline.event(event), isRevealed?.(event.node) && timeline.payload(event)];
    for (const line of lines) if (line) stdout.line(...line);
  };

  if (options.follow) {
    if (!options.json) stdout.line(...headingOf(run));
    for await (const event of client.followEvents(id, { heldOut })) {
      if (options.json) stdout.jsonLine(event);
      else printEvent(event);
    }
    return;
  }

  const items: EventView[] = [];
  for await (const event of everyItem((after) => client.events(id, { after, heldOut }))) items.push(event);
  print({ items, next: null }, () => {
    for (const { node } of items) timeline.makeRoomFor(node);
    stdout.line(...headingOf(run, items.length));
    items.forEach(printEvent);
    if (isClosedState(run.state) || items.some(({ type }) => type === 'run-closed')) return;
    stdout.line('The run is still open: ', stateSpan(run.state), dim('. Add --follow to watch it.'));
  });
}
