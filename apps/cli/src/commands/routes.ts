import type { PromotionRequest, RouteView } from '#contracts';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { reasonOption } from '../options/common.js';
import { printAudit } from '../output/audit.js';
import { percent } from '../output/format.js';
import { printTable } from '../output/table.js';
import { stdout, yellow } from '../output/terminal.js';

export const define: Define = (command) => {
  command.action(withClient(list));
  command
    .command('promote')
    .description("Give a trial's candidate its baseline's weight, if the audit supports it")
    .argument('<route>')
    .option('--override', 'promote without that support; it needs --reason')
    .addOption(reasonOption())
    .action(withClient(promote));
  command
    .command('begin-family')
    .description('Drop all ended trials with their evidence, and begin the running ones again')
    .addOption(reasonOption().makeOptionMandatory())
    .action(withClient(beginFamily));
};

function sharesOf({ weights }: RouteView): string {
  const weighted = Object.entries(weights).filter(([, weight]) => weight > 0);
  const total = weighted.reduce((sum, [, weight]) => sum + weight, 0);
  return weighted.map(([agent, weight]) => `${agent} ${percent(weight / total)}`).join(', ');
}

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.routes.list(query),
    none: 'No routes.',
    show: (routes) =>
      printTable(routes, {
        route: ({ name }) => name,
        contract: ({ contract }) => contract,
        traffic: sharesOf,
        shadow: ({ shadow }) => shadow && `${shadow.agent} ${percent(shadow.share)}`,
        trial: ({ trial }) => trial && `${trial.candidate}: ${trial.promotion ? 'promoted' : trial.state}`,
      }),
  });

async function promote({ client, options, print }: Context<PromotionRequest>, name: string): Promise<void> {
  const { override, reason } = options;
  print(await client.routes.promote(name, { override, reason }), ({ baseline, candidate, promotion }) => {
    stdout.line(`${candidate} is promoted over ${baseline} in the route ${name}.`);
    if (promotion)
      stdout.line(
        promotion.overridden ? yellow(`This overrides the audit. ${promotion.verdict}`) : promotion.verdict,
      );
  });
}

async function beginFamily({ client, options, print }: Context<{ reason: string }>): Promise<void> {
  print(await client.routes.beginFamily(options.reason), printAudit);
}
