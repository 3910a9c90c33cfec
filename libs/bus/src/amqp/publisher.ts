import { type Clock, waitAtMost } from '#clock';
import { CLOSED } from '../refusals.js';
import { Lane, type LaneOptions } from './lane.js';
import { Link, type LinkOptions } from './link.js';
import { Unconfirmed } from './unconfirmed.js';

/** How long `close` waits for confirms. */
const DRAIN_PATIENCE_MS = 1000;

/** A connection that only publishes, with one bound on what all its lanes have unconfirmed. */
export class Publisher {
  readonly link: Link;
  private readonly clock: Clock;
  private readonly unconfirmed: Unconfirmed;

  constructor(options: LinkOptions) {
    this.clock = options.clock;
    this.unconfirmed = new Unconfirmed(this.clock, () => this.link.connection?.drop('it stopped confirming'));
    const onChange = (): void => {
      const { alarm } = this.link;
      if (alarm === undefined) this.unconfirmed.resume();
      else this.unconfirmed.pause(alarm);
      options.onChange();
    };
    this.link = new Link({ ...options, onChange });
  }

  lane(exchange: string, prepare: LaneOptions['prepare']): Lane {
    const { clock, link, unconfirmed } = this;
    return new Lane({ exchange, prepare, clock, link, unconfirmed });
  }

  async close(): Promise<void> {
    await waitAtMost(this.clock, DRAIN_PATIENCE_MS, this.unconfirmed.drained());
    this.unconfirmed.pause(CLOSED);
    await this.link.close();
  }
}
