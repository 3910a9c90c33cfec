import { type FactsOf, type Machine, misdirected, stamped } from '../machine.js';

export interface SigningKey {
  readonly privateKey: string | undefined;
}

/** Keeps the key with which a namespace seals its evidence, where no setting gives one. */
export const keyMachine: Machine<SigningKey, FactsOf<{ 'key-made': { privateKey: string } }>> = {
  empty: () => ({ privateKey: undefined }),

  decide(key, command, context) {
    if (command.type !== 'offer-key') return misdirected(command, 'the key for evidence');
    const { privateKey } = command;
    return {
      events: key.privateKey ? [] : stamped([{ type: 'key-made', data: { privateKey } }], 0, context),
    };
  },

  evolve: (_key, { data }) => data,
  effects: () => [],
  render: () => undefined,
};
