import type { Clock } from '#clock';
import { type Token, type Tokens, TOKENS_LOG } from '#engine';
import type { NamespaceStore } from '#store';
import { LoadedLog } from '../logs/loaded-log.js';

/** How long a reading of the tokens is trusted, from when it began. */
export const TRUSTED_MS = 500;

/**
 * One coordinator's copy of the tokens. It is read again only when it is asked and is too old, by one reading
 * for all who ask. So an idle coordinator reads nothing, a busy one twice a second, and one that can't reach
 * the store vouches for no token.
 */
export class TokenDirectory {
  private readonly log = new LoadedLog<Tokens>(TOKENS_LOG);
  /** A copy, as the log's own state is empty for a moment when its reading starts over. */
  private tokens = new Map<string, Token>();
  private head = '';
  private readAtMs = -Infinity;
  private reading: Promise<void> | undefined;

  constructor(
    private readonly store: NamespaceStore,
    private readonly clock: Clock,
  ) {}

  /** Misses no token that was created before the call. */
  async find(id: string): Promise<Token | undefined> {
    // A clock that was set back must not keep an old reading alive.
    const isTrusted = Math.abs(this.clock.now() - this.readAtMs) < TRUSTED_MS;
    if (!isTrusted || !this.tokens.has(id)) await this.refresh();
    return this.tokens.get(id);
  }

  async all(): Promise<Token[]> {
    await this.refresh();
    return [...this.tokens.values()];
  }

  private async refresh(): Promise<void> {
    // One that is under way may have begun before the change that the caller must see.
    await this.reading;
    await (this.reading ??= this.read().finally(() => (this.reading = undefined)));
  }

  private async read(): Promise<void> {
    const beganAtMs = this.clock.now();
    const { head, state } = await this.log.catchUp(this.store);
    if (head !== this.head) this.tokens = new Map(state.byId);
    this.head = head;
    this.readAtMs = beganAtMs;
  }
}
