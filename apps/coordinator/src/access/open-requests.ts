import type { ServerResponse } from 'node:http';
import type { Cancel, Clock } from '#clock';
import type { Identity } from '#contracts';
import type { ApiTokens } from '#control';
import { hasExpired } from '#engine';

const RECHECK_MS = 500;

/** Breaks off a wait, a stream or a slow upload whose token has been revoked, or has expired, since it began. */
export class OpenRequests {
  private readonly open = new Map<ServerResponse, Identity>();
  private cancelTimer: Cancel | undefined;

  constructor(
    private readonly tokens: Pick<ApiTokens, 'isRevoked'>,
    private readonly clock: Clock,
  ) {}

  watch(response: ServerResponse, identity: Identity): void {
    if (response.destroyed || (identity.tokenId ?? identity.expiresAt) === undefined) return;
    this.open.set(response, identity);
    response.once('close', () => this.forget(response));
    this.cancelTimer ??= this.clock.after(RECHECK_MS, this.recheck);
  }

  private forget(response: ServerResponse): void {
    this.open.delete(response);
    if (this.open.size > 0) return;
    this.cancelTimer?.();
    this.cancelTimer = undefined;
  }

  private readonly recheck = (): void => {
    this.cancelTimer = this.clock.after(RECHECK_MS, this.recheck);
    for (const [response, identity] of this.open) {
      void this.hasLapsed(identity).then((hasLapsed) => hasLapsed && response.destroy());
    }
  };

  private async hasLapsed(identity: Identity): Promise<boolean> {
    if (hasExpired(identity, this.clock.now())) return true;
    // While the store can't be read, there is nothing new for the request to be shown either.
    return identity.tokenId !== undefined && this.tokens.isRevoked(identity.tokenId).catch(() => false);
  }
}
