import { hash, timingSafeEqual } from 'node:crypto';
import { randomHex, sleep } from '#clock';
import {
  Denied,
  didYouMean,
  type Identity,
  type NewToken,
  quoted,
  Refusal,
  type TokenRequest,
  type TokenView,
} from '#contracts';
import { type Command, hasExpired, oversees, type Token, type Tokens, TOKENS_LOG, tokenView } from '#engine';
import type { Space } from '../commit/space.js';
import type { Surroundings } from '../dependencies.js';
import { TokenDirectory, TRUSTED_MS } from './token-directory.js';

const ID_DIGITS = 16;
const SECRET_DIGITS = 64;
/** The prefix lets a scanner for leaked secrets tell one. */
const TOKEN = new RegExp(`^muster_([0-9a-f]{${ID_DIGITS}})_[0-9a-f]{${SECRET_DIGITS}}$`);

/** A secret of 256 random bits needs no slow hash. */
const digestOf = (secret: string): Buffer => hash('sha256', secret, 'buffer');

export const badToken = (): Denied =>
  new Denied('bad-token', 'unauthorized', 'The bearer token is not valid.');

/** Creates, recognises and revokes API tokens. Every method throws a refusal for what can't be done. */
export class ApiTokens {
  private readonly surroundings: Surroundings;
  private readonly directory: TokenDirectory;

  constructor(private readonly fleet: Space) {
    this.surroundings = fleet.commons.surroundings;
    this.directory = new TokenDirectory(fleet.store, this.surroundings.clock);
  }

  async identify(secret: string): Promise<Identity> {
    const id = TOKEN.exec(secret)?.[1];
    const token = id === undefined ? undefined : await this.directory.find(id);
    if (!token || !timingSafeEqual(digestOf(secret), Buffer.from(token.hash, 'hex'))) throw badToken();
    if (!this.isLive(token))
      throw new Denied(
        'expired-token',
        'unauthorized',
        `The token ${token.name} expired at ${token.expiresAt ?? ''}.`,
      );
    const { roles, namespaces, workflows, agents, grants, expiresAt } = token;
    return {
      name: `token:${token.name}`,
      tokenId: id,
      roles,
      namespaces,
      workflows,
      agents,
      grants,
      expiresAt,
    };
  }

  async isRevoked(id: string): Promise<boolean> {
    return (await this.directory.find(id)) === undefined;
  }

  /** It works on every coordinator as soon as this resolves. */
  async create(request: TokenRequest & { namespaces: string[] }, creator: Identity): Promise<NewToken> {
    const { random } = this.surroundings;
    const id = randomHex(random, ID_DIGITS);
    const secret = `muster_${id}_${randomHex(random, SECRET_DIGITS)}`;
    const command = {
      type: 'create-token',
      id,
      hash: digestOf(secret).toString('hex'),
      request,
      creator,
    } as const;
    const created = await this.execute(command, creator, ({ byId }) => byId.get(id));
    if (!created) throw new Error(`The token ${id} was neither created nor refused.`);
    return { ...tokenView(created), token: secret };
  }

  /** Oldest first. */
  async list(overseer: Identity): Promise<TokenView[]> {
    const tokens = await this.directory.all();
    return tokens.filter((token) => this.isLive(token) && oversees(overseer, token)).map(tokenView);
  }

  async get(idOrName: string, overseer: Identity): Promise<TokenView> {
    const tokens = await this.list(overseer);
    const named = tokens.filter(({ name }) => name === idOrName);
    const token = tokens.find(({ id }) => id === idOrName) ?? (named.length === 1 ? named[0] : undefined);
    if (token) return token;
    if (named.length > 1) {
      const ids = named.map(({ id }) => id).join(', ');
      throw new Refusal(
        'invalid-request',
        `${named.length} tokens are named ${idOrName}. Give an id: ${ids}.`,
      );
    }
    const names = tokens.map(({ name }) => name);
    throw new Refusal('not-found', `There is no token ${quoted(idOrName)}.${didYouMean(idOrName, names)}`);
  }

  /** Resolves once no coordinator trusts a reading that had the token. */
  async revoke({ id }: TokenView, overseer: Identity): Promise<void> {
    await this.execute({ type: 'revoke-token', id }, overseer, () => undefined);
    await sleep(this.surroundings.clock, TRUSTED_MS);
  }

  private isLive(token: Token): boolean {
    return !hasExpired(token, this.surroundings.clock.now());
  }

  private execute<View>(command: Command, { name }: Identity, view: (tokens: Tokens) => View): Promise<View> {
    return this.fleet.loop.execute(
      TOKENS_LOG,
      command,
      ({ log, refusal }) => {
        if (refusal) throw refusal;
        return view(log.state as Tokens);
      },
      name,
    );
  }
}
