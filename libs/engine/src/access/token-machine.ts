import { formatTime, Payload, Refusal, type TokenView } from '#contracts';
import { type Context, type FactsOf, type Machine, misdirected, refused, stamped } from '../machine.js';
import type { CreateToken } from './commands.js';
import { hasExpired, overlap, oversees, rightsFor } from './rights.js';

const MAX_TOKENS = 10_000;
/** So that one namespace's admin can't use up the fleet's. */
export const MAX_TOKENS_PER_NAMESPACE = 1000;

export interface Token extends TokenView {
  hash: string;
}

export interface Tokens {
  seq: number;
  /** Oldest first. One that has expired stays until the next is created. */
  byId: Map<string, Token>;
}

export type TokenFact = FactsOf<{
  'token-created': { token: Token };
  'token-revoked': { id: string };
  'token-expired': { id: string };
  'tokens-restated': { tokens: Payload };
}>;

/** The API tokens of the whole fleet. */
export const tokenMachine: Machine<Tokens, TokenFact> = {
  empty: () => ({ seq: 0, byId: new Map() }),

  decide({ seq, byId }, command, context) {
    if (command.type === 'revoke-token') {
      const facts: TokenFact[] = byId.has(command.id)
        ? [{ type: 'token-revoked', data: { id: command.id } }]
        : [];
      return { events: stamped(facts, seq, context) };
    }
    if (command.type !== 'create-token') return misdirected(command, 'the tokens');
    const facts = byId.has(command.id) ? [] : create([...byId.values()], command, context);
    return facts instanceof Refusal ? refused(facts) : { events: stamped(facts, seq, context) };
  },

  evolve({ byId }, { type, data, seq }) {
    if (type === 'tokens-restated') {
      const tokens = data.tokens.value as unknown as Token[];
      return { seq, byId: new Map(tokens.map((token) => [token.id, token])) };
    }
    if (type === 'token-created') byId.set(data.token.id, data.token);
    else byId.delete(data.id);
    return { seq, byId };
  },

  effects: () => [],
  render: () => undefined,

  snapshot: ({ byId }) => ({
    type: 'tokens-restated',
    data: { tokens: Payload.fromText(JSON.stringify([...byId.values()])) },
  }),
};

export const tokenView = ({ hash, ...view }: Token): TokenView => view;

function create(tokens: Token[], command: CreateToken, { now }: Context): TokenFact[] | Refusal {
  const { id, hash, request, creator } = command;
  const live = tokens.filter((one) => !hasExpired(one, now));
  const namesakes = live.filter((one) => one.name === request.name && overlap(one, request));
  const replaced = namesakes.findLast((one) => request.rotate && oversees(creator, one));
  const rights = rightsFor(command, now, replaced);
  if (rights instanceof Refusal) return rights;
  const token = {
    id,
    name: request.name,
    ...rights,
    createdAt: formatTime(now),
    createdBy: creator.name,
    hash,
  };
  const refusal = refusalOfName(namesakes, command) ?? refusalOfNumber(live, token);
  if (refusal) return refusal;
  const expiries = tokens
    .filter((one) => hasExpired(one, now))
    .map((one): TokenFact => ({ type: 'token-expired', data: { id: one.id } }));
  return [...expiries, { type: 'token-created', data: { token } }];
}

/** A name is a principal. It is unique only within a namespace, so that a conflict tells nothing of another. */
function refusalOfName(namesakes: Token[], { request, creator }: CreateToken): Refusal | undefined {
  const mayRotate = namesakes.every((one) => oversees(creator, one));
  if (namesakes.length === 0 || (request.rotate && mayRotate)) return undefined;
  const advice = mayRotate
    ? 'To replace it, create the new one with "rotate", and then revoke the old one.'
    : 'Choose another.';
  return new Refusal('name-taken', `A token is named ${request.name} already. ${advice}`);
}

function refusalOfNumber(live: Token[], { namespaces }: Token): Refusal | undefined {
  const full = (owner: string, limit: number): Refusal =>
    new Refusal('limit-exceeded', `${owner} has ${limit} tokens, which is the limit. Revoke some.`, {
      limit,
    });
  const crowded = namespaces.find(
    (namespace) =>
      live.filter((one) => one.namespaces.includes(namespace)).length >= MAX_TOKENS_PER_NAMESPACE,
  );
  if (crowded) return full(`The namespace ${crowded}`, MAX_TOKENS_PER_NAMESPACE);
  return live.length >= MAX_TOKENS ? full('The fleet', MAX_TOKENS) : undefined;
}
