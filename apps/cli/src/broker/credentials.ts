import { brokerUserOf, DEFAULT_NAMESPACE, mistakeIn, rules } from '#contracts';
import type { Context } from '../action.js';
import { locate } from '../connect.js';
import { devAt, runningDevs } from '../dev/records.js';
import { loadEnvironment } from '../environment.js';
import { CliError, usageError } from '../errors.js';
import { dim, stderr, stdout, yellow } from '../output/terminal.js';
import type { GlobalOptions } from '../program.js';
import { type BrokerAdmin, newBrokerUser } from './broker-user.js';
import { ManagementApi } from './management-api.js';
import { linesToPut, linesToRemove, PrivateBroker } from './rabbitmqctl.js';

export async function issueCredentials(
  { client, options, print }: Context<object>,
  agent: string,
): Promise<void> {
  const { broker, identity } = await client.agent(agent);
  if (!broker)
    throw new CliError('no-broker', 'This fleet runs in memory, and has no broker to make a user on.');
  if (identity !== undefined && identity !== broker.user) {
    const advice = `Manage that user yourself, or say "identity: true" to have Muster make one.`;
    throw new CliError('other-identity', `Only the broker user ${identity} answers for ${agent}. ${advice}`);
  }
  const user = newBrokerUser(broker);
  const admin = await findAdmin(options, broker.urls);
  await admin?.put(user);

  const { name, vhost, url, permissions } = user;
  const commands = admin ? undefined : linesToPut(user);
  print({ user: name, vhost, url, permissions, commands }, () => {
    if (commands) printCommands(commands);
    stderr.line(
      dim(`The MUSTER_AMQP_URL of ${agent}. It is kept nowhere, and any earlier one stops working:`),
    );
    stdout.line(commands ? '# ' : '', url);
  });
  if (identity === undefined)
    stderr.line(yellow(`Other users can still answer for ${agent}. Say "identity: true" in its definition.`));
}

/** It asks the coordinator nothing, so it works in an outage, and for an agent that has been removed. */
export async function revokeCredentials({ options, print }: Context<object>, agent: string): Promise<void> {
  const { namespace = DEFAULT_NAMESPACE } = await locate(options);
  for (const [what, name] of Object.entries({ agent, namespace })) {
    if (!rules.PLAIN_NAME.accepts(name)) throw usageError(mistakeIn(what, name, rules.PLAIN_NAME).message);
  }
  const user = brokerUserOf(namespace, agent);
  const admin = await findAdmin(options);
  if (admin && !(await admin.remove(user)))
    throw new CliError('not-found', `The broker has no user ${user}.`);

  const commands = admin ? undefined : linesToRemove(user);
  print({ user, commands }, () =>
    commands
      ? printCommands(commands)
      : stdout.line(`Removed the broker user ${user}, and closed its connections.`),
  );
}

/** The operator's own management URL, or else the private broker of a `muster dev`, if it is among `brokerUrls`. */
async function findAdmin(options: GlobalOptions, brokerUrls?: string[]): Promise<BrokerAdmin | undefined> {
  const env = await loadEnvironment(options, 'muster-only');
  const given = env.MUSTER_MANAGEMENT_URL?.trim();
  if (given) return new ManagementApi(given, env.MUSTER_TLS_CA_FILE?.trim() || undefined);
  const dev = devAt((await locate(options)).url, await runningDevs(env, process.cwd()));
  const [devUrl] = dev?.amqpUrls ?? [];
  if (devUrl === undefined || brokerUrls?.every((url) => new URL(url).host !== new URL(devUrl).host))
    return undefined;
  return dev?.rabbit && new PrivateBroker(dev.rabbit);
}

function printCommands(commands: string[]): void {
  stderr.line(
    yellow("Nothing has changed yet. Set MUSTER_MANAGEMENT_URL, or run this on the broker's host:"),
  );
  for (const command of commands) stdout.line(command);
}
