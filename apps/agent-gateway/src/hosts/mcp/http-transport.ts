import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { sleep, systemClock } from '#clock';
import { TaskError } from '#contracts';
import { taskErrorWithin } from '../failure.js';

/** How long a cancel, and the end of a session, have to reach the server. */
const PARTING_MS = 2000;

type Send = Parameters<StreamableHTTPClientTransport['send']>;

/** Adds two things to the SDK's: a call whose stream breaks fails at once, and closing tells the server. */
export class HttpTransport extends StreamableHTTPClientTransport {
  /** Why the connection ended by itself. */
  failure: TaskError | undefined;

  private readonly unanswered = new Set<unknown>();
  private lastNotice: Promise<unknown> | undefined;
  private lastError: TaskError | undefined;

  // The client calls these before its own.
  override onerror = (error: Error): void => void (this.lastError = taskErrorWithin(error));
  override onmessage = (message: JSONRPCMessage): void => {
    if (!('method' in message)) this.unanswered.delete(message.id);
  };

  override send(...[message, options]: Send): Promise<void> {
    if (!isJSONRPCRequest(message)) {
      const sent = super.send(message, options);
      this.lastNotice = sent.catch(() => undefined);
      return sent;
    }
    this.unanswered.add(message.id);
    const onRequestStreamEnd = (): void => {
      if (!this.unanswered.has(message.id)) return;
      this.failure ??=
        this.lastError ??
        new TaskError('The server hung up before it answered.', { code: 'connection-failed' });
      void super.close();
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override async close(): Promise<void> {
    const parted = new AbortController();
    const part = async (): Promise<void> => {
      await this.lastNotice;
      await this.terminateSession().catch(() => undefined);
      parted.abort();
    };
    void part();
    await sleep(systemClock, PARTING_MS, parted.signal);
    await super.close();
  }
}
