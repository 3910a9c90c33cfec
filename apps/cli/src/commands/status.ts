import type { FleetStatus } from '#sdk';
import { withClient } from '../action.js';
import type { Define } from '../commands.js';
import { formatBytes } from '../output/format.js';
import { printFields } from '../output/table.js';
import { red, yellow } from '../output/terminal.js';

export const define: Define = (command) =>
  command.action(withClient(async ({ client, print }) => print(await client.status(), printStatus)));

const needingCare = (number: number, command: string) =>
  number > 0 ? yellow(`${number} (see muster ${command})`) : number;

const printStatus = (status: FleetStatus): void =>
  printFields({
    'Open runs': `${status.openRuns} of ${status.maxOpenRuns}`,
    Stored: `${formatBytes(status.bytes)} of ${formatBytes(status.maxBytes)}`,
    'Tasks in flight': status.slots,
    'Tasks at gates': status.waiting,
    Leases: status.leases,
    Timers: status.timers,
    Outbox: status.outbox,
    Freezes: status.frozen
      ? red('the whole namespace (see muster freezes)')
      : needingCare(status.freezes, 'freezes'),
    'Open reviews': needingCare(status.reviews, 'reviews'),
    'Parked messages': status.parked && needingCare(status.parked, 'parked'),
  });
