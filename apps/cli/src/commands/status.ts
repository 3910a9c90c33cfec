import type { FleetStatus, Tally } from '#contracts';
import { withClient } from '../action.js';
import type { Define } from '../commands.js';
import { count, formatBytes } from '../output/format.js';
import { printFields } from '../output/table.js';
import { red, yellow } from '../output/terminal.js';

export const define: Define = (command) =>
  command.action(
    withClient(async ({ client, print }) => {
      const [status, { total }] = await Promise.all([client.status(), client.activity()]);
      print({ ...status, lastHour: total }, printStatus);
    }),
  );

const needingCare = (number: number, command: string) =>
  number > 0 ? yellow(`${number} (see muster ${command})`) : number;

const summarise = ({ completed, failed, inputTokens, outputTokens, costUsd }: Tally): string =>
  `${completed} completed, ${failed} failed, ${count(inputTokens + outputTokens, 'token')}, $${costUsd.toFixed(2)}`;

const printStatus = (status: FleetStatus & { lastHour: Tally }): void =>
  printFields({
    'Open runs': `${status.openRuns} of ${status.maxOpenRuns}`,
    'Last hour': summarise(status.lastHour),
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
