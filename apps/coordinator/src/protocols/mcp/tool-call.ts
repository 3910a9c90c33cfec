import type { CallToolResult, ServerContext } from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { isClosedState, type ProgressView, rules, traceContextIn } from '#contracts';
import type { Standing } from '#control';
import { held } from '../../http/checks.js';
import type { Deputy } from '../deputy.js';
import { resultOfRun, textOf } from './results.js';
import { taskOf } from './run-tasks.js';

/** Below the minute after which clients commonly give up. */
export const MAX_WAIT_MS = 50_000;
/** For a client that takes tasks: a quicker run is answered at once, and saves it the polling. */
const WAIT_BEFORE_TASK_MS = 1000;
const KEY_IN_META = 'muster/idempotencyKey';

/** One call of a tool. */
export class ToolCall {
  private progressCount = 0;
  private placeInWaits: AbortSignal | undefined;

  constructor(
    readonly deputy: Deputy,
    private readonly context: ServerContext,
  ) {}

  get idempotencyKey(): string | undefined {
    const key = this.context.mcpReq._meta?.[KEY_IN_META];
    return key === undefined
      ? this.deputy.call.idempotencyKey
      : (held(KEY_IN_META, key, rules.KEY) as string);
  }

  /** Starts a run, and answers with its output, with a task, or with how to follow it. */
  async run(fields: object): Promise<CallToolResult> {
    const { deputy, context, idempotencyKey } = this;
    const { _meta: meta, envelope, signal } = context.mcpReq;
    // First, so that a refused wait leaves no run behind.
    this.placeInWaits = deputy.call.beginWait();
    const trace = traceContextIn(meta?.traceparent) ?? deputy.call.trace;
    const { id } = await deputy.start(fields, { idempotencyKey, trace });
    const takesTasks = declaresTasksExtension(context);
    const standing = await this.wait(id, takesTasks ? WAIT_BEFORE_TASK_MS : MAX_WAIT_MS);
    if (isClosedState(standing.run.state)) return resultOfRun(standing);
    // Since 2026-07-28 a client cancels by leaving. One that gave a key can come back for its run.
    if (signal.aborted && envelope && idempotencyKey === undefined)
      await deputy.cancel(id, 'The MCP client canceled its call.');
    return takesTasks ? { resultType: 'task', content: [], ...taskOf(standing) } : resultOfRun(standing);
  }

  /** Until the run is at rest, the time is up, the client leaves or the service stops. */
  async wait(run: string, waitMs: number): Promise<Standing> {
    const { deputy } = this;
    const { _meta: meta, signal, notify } = this.context.mcpReq;
    const progressToken = meta?.progressToken;
    const tell = async ({ data }: ProgressView): Promise<void> => {
      const params = { progressToken, progress: ++this.progressCount, message: textOf(data) };
      // A client that has left is seen to by the signal.
      await notify({ method: 'notifications/progress', params }).catch(() => undefined);
    };
    const timeUp = new AbortController();
    const ending = AbortSignal.any([(this.placeInWaits ??= deputy.call.beginWait()), signal, timeUp.signal]);
    const cancelTimer = deputy.exchange.clock.after(waitMs, () => timeUp.abort());
    return deputy.awaitRest(run, ending, progressToken === undefined ? undefined : tell).finally(cancelTimer);
  }
}
