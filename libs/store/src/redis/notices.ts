import { messageOf, type Logger, unavailable } from '#contracts';
import { CLOSED, Connection, type ConnectionSettings } from './connection.js';
import type { Link } from './link.js';

/** What a script publishes. */
export interface Notice {
  channel: string;
  message: string;
}

interface Listener {
  onNotice: (namespace: string, notice: string) => void;
  onGap: () => void;
}

/** The notices of all namespaces. They are heard on a connection of their own, opened for the first listener. */
export class Notices {
  /** Channels are shared by all of a server's databases. */
  private readonly channel: string;
  private readonly listeners = new Set<Listener>();
  private connection: Connection | undefined;
  private subscription: { link: Link; session: number; done: Promise<void> } | undefined;
  private isClosed = false;

  constructor(
    private readonly settings: ConnectionSettings,
    private readonly logger: Logger,
  ) {
    this.channel = `muster:notices:${settings.target.db}`;
  }

  encode(namespace: string, notice: string): Notice {
    return { channel: this.channel, message: JSON.stringify([namespace, notice]) };
  }

  async listen(listener: Listener): Promise<() => void> {
    if (this.isClosed) throw unavailable(CLOSED);
    // A failed subscription drops its connection, so the next one to come up tries again.
    this.connection ??= new Connection(this.settings, () => void this.subscribe().catch(() => undefined));
    await this.connection.call(this.channel, () => this.subscribe());
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  close(): void {
    this.isClosed = true;
    this.listeners.clear();
    this.connection?.close();
  }

  /** Makes sure of a subscription on the connection as it now is. A new one may follow a gap. */
  private subscribe(): Promise<void> {
    const link = this.connection?.linkFor(this.channel);
    const former = this.subscription;
    if (!link?.health?.ok) return Promise.resolve();
    if (former?.link === link && former.session === link.session) return former.done;

    former?.link.client.off('message', this.hear);
    if (former && former.link !== link) former.link.reconnect();
    link.client.on('message', this.hear);
    const done = link.client.subscribe(this.channel).then(
      () => this.tell(({ onGap }) => onGap()),
      (error: unknown) => {
        link.reconnect();
        throw error;
      },
    );
    this.subscription = { link, session: link.session, done };
    return done;
  }

  private readonly hear = (_channel: string, message: string): void => {
    const parts = parse(message);
    if (parts) this.tell(({ onNotice }) => onNotice(...parts));
    else this.logger.warn({ channel: this.channel }, 'Ignored a message that is not a notice.');
  };

  private tell(call: (listener: Listener) => void): void {
    for (const listener of this.listeners) {
      try {
        call(listener);
      } catch (error) {
        this.logger.error({ error: messageOf(error) }, 'A listener to notices threw.');
      }
    }
  }
}

function parse(message: string): [namespace: string, notice: string] | undefined {
  try {
    const [namespace, notice] = JSON.parse(message) as unknown[];
    return typeof namespace === 'string' && typeof notice === 'string' ? [namespace, notice] : undefined;
  } catch {
    return undefined;
  }
}
