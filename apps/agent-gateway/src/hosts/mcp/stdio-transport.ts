import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { systemClock } from '#clock';
import { TaskError } from '#contracts';
import { failureOf } from '../command/modes.js';
import { reaper } from '../command/reaper.js';
import { type Program, startProgram } from '../command/run-program.js';
import { Tail } from '../command/tail.js';
import type { Variables } from '../variables.js';

/** How long a server has to act on a cancel, and on the end of its input. */
const PARTING_MS = 500;

/**
 * A server as a child process. The SDK's own transport would add variables that the gateway's file doesn't name,
 * and would leave the server's children running.
 */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the connection ended by itself. */
  failure: TaskError | undefined;
  /** By these two the SDK knows a local server, whose silence means that it is of an older revision. */
  readonly stderr: Tail;
  pid: number | undefined;

  private child: ChildProcessWithoutNullStreams | undefined;
  private readonly buffer: ReadBuffer;

  constructor(
    private readonly program: Program,
    private readonly maxBytes: number,
    variables: Variables,
  ) {
    this.stderr = new Tail(variables);
    this.buffer = new ReadBuffer({ maxBufferSize: maxBytes });
  }

  async start(): Promise<void> {
    const { child, pid } = await startProgram(this.program);
    [this.child, this.pid] = [child, pid];
    child.stdin.on('error', () => undefined);
    child.stdout.on('data', (chunk: Buffer) => this.receive(chunk));
    child.stderr.on('data', this.stderr.add);
    child.once('exit', () => reaper.kill(pid));
    child.once('close', (exitCode, signal) =>
      this.fail(failureOf(this.program, { exitCode, ...(signal && { signal }) }, this.stderr.text)),
    );
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.child?.stdin.write(serializeMessage(message));
    return Promise.resolve();
  }

  close(): Promise<void> {
    const { child, pid } = this;
    if (!child || pid === undefined) return Promise.resolve();
    this.child = undefined;
    child.stdin.end();
    if (child.exitCode === null && child.signalCode === null) {
      const spare = systemClock.after(PARTING_MS, () => reaper.kill(pid));
      child.once('exit', spare);
    }
    this.onclose?.();
    return Promise.resolve();
  }

  private receive(chunk: Buffer): void {
    if (!this.child) return;
    try {
      this.buffer.append(chunk);
    } catch {
      const message = `The server sent a message over the limit of ${this.maxBytes} bytes.`;
      this.fail(new TaskError(message, { code: 'payload-too-large', retryable: false }));
    }
    for (;;) {
      try {
        const message = this.buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        // Such as a line of a JSON log, which is no message.
        this.onerror?.(error as Error);
      }
    }
  }

  private fail(failure: TaskError): void {
    if (this.child) this.failure = failure;
    void this.close();
  }
}
