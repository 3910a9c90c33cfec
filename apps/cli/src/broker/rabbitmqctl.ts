import { messageOf } from '#contracts';
import type { RabbitNode } from '#local';
import type { BrokerAdmin, BrokerUser } from './broker-user.js';

/** The password goes to their standard input, where no list of processes shows it. */
const commandsFor = ({ name, vhost, permissions: { configure, write, read } }: BrokerUser) => ({
  create: ['add_user', name],
  rotate: ['change_password', name],
  permit: ['set_permissions', `--vhost=${vhost}`, name, configure, write, read],
});

const removal = (name: string): string[] => ['delete_user', name];

const asWord = (text: string): string =>
  /^[\w./=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

const asLine = (args: string[]): string => ['rabbitmqctl', ...args].map(asWord).join(' ');

/** For a shell on the broker's host. */
export function linesToPut(user: BrokerUser): string[] {
  const { create, rotate, permit } = commandsFor(user);
  const withPassword = (args: string[]): string => `echo ${user.password} | ${asLine(args)}`;
  return [`${withPassword(create)} || ${withPassword(rotate)}`, asLine(permit)];
}

export const linesToRemove = (name: string): string[] => [asLine(removal(name))];

/** Runs those commands on the private broker of a `muster dev`, which so needs no management listener. */
export class PrivateBroker implements BrokerAdmin {
  constructor(private readonly node: RabbitNode) {}

  async put(user: BrokerUser): Promise<void> {
    const { create, rotate, permit } = commandsFor(user);
    if (!(await this.run(create, user.password, /already exists/))) await this.run(rotate, user.password);
    await this.run(permit);
  }

  remove(name: string): Promise<boolean> {
    return this.run(removal(name), '', /no_such_user|does not exist/);
  }

  /** False if it fails in the way that is `expected`. */
  private async run(args: string[], input = '', expected?: RegExp): Promise<boolean> {
    // It brings a whole fleet with it, which the other ways have no use for.
    const { rabbitmqctlReading } = await import('#local');
    try {
      await rabbitmqctlReading(`${input}\n`, this.node, args);
      return true;
    } catch (error) {
      if (expected?.test(messageOf(error))) return false;
      throw error;
    }
  }
}
