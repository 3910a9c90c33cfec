import {
  digestIfLarge,
  type Json,
  MAX_RECORDS,
  Refusal,
  type Resolved,
  type ToolCall,
  TRACE_OPS,
  type TraceHit,
  type TracePointer,
  type TraceSearch,
} from '#contracts';
import { loggable } from './discretion.js';
import { setbackOf } from './setback.js';
import { toPayload } from './to-payload.js';
import type { Turn } from './turn.js';

/** What can't be written as JSON is left out of the record. */
export type ToolReport = Omit<ToolCall, 'args' | 'result'> & { args?: unknown; result?: unknown };

/** Reads what agents have put in the trace, as far as the task's authority goes. A refusal rejects with a `TaskError`. */
export interface TaskTrace {
  /** Gives exactly what a pointer names. The type of its `value` is your word for it. */
  readonly resolve: <Value = Json>(pointer: TracePointer | string) => Promise<Resolved<Value>>;
  /** Finds notes, tool calls and tasks, the best first. */
  readonly search: (text: string, options?: Omit<TraceSearch, 'text'>) => Promise<TraceHit[]>;
}

/** What a task can put in the trace, and read there. */
export interface TaskRecords {
  /** Adds any JSON to the trace, and gives a pointer to it. Each key adds once, in all attempts at a task. */
  readonly note: (key: string, note: unknown) => Promise<TracePointer>;
  /** Calls a tool or makes a query, and records that. It gives or throws what `work` does, and never waits for the record. */
  readonly tool: <Value>(
    name: string,
    args: unknown,
    work: () => Value | Promise<Value>,
    options?: Pick<ToolCall, 'poll'>,
  ) => Promise<Value>;
  /** Records a call that has ended. It need not be awaited and never rejects: one that is refused gives no pointer. */
  readonly recordTool: (call: ToolReport) => Promise<TracePointer | undefined>;
  readonly trace: TaskTrace;
}

type Call = <Result>(key: string, op: string, args: object) => Promise<Result>;

export class Records implements TaskRecords {
  private numbered = 0;
  private hasWarned = false;

  constructor(
    private readonly turn: Turn,
    private readonly call: Call,
  ) {}

  readonly note: TaskRecords['note'] = (key, note) => this.call(key, TRACE_OPS.note, { note });

  readonly tool: TaskRecords['tool'] = async (tool, args, work, options) => {
    const { clock } = this.turn.context;
    const beganAtMs = clock.now();
    // The work may change its arguments.
    const call = { tool, args: this.recordable(args), poll: options?.poll };
    const record = (outcome: Partial<ToolReport>): void =>
      void this.recordTool({ durationMs: Math.max(0, clock.now() - beganAtMs), ...call, ...outcome });
    try {
      const result = await work();
      record({ result });
      return result;
    } catch (thrown) {
      record({ error: setbackOf(thrown).error });
      throw thrown;
    }
  };

  readonly recordTool: TaskRecords['recordTool'] = async (call) => {
    if (this.turn.isOver || this.numbered > MAX_RECORDS) return undefined;
    try {
      const record = Object.assign({}, call, {
        args: this.recordable(call.args),
        result: this.recordable(call.result),
      });
      return await this.call<TracePointer>(this.nextKey('tool'), TRACE_OPS.tool, record);
    } catch (thrown) {
      this.warnOnce(thrown);
      return undefined;
    }
  };

  readonly trace: TaskTrace = {
    resolve: (pointer) => this.call(this.nextKey('read'), TRACE_OPS.resolve, { pointer }),
    search: async (text, options) =>
      (await this.call<{ items: TraceHit[] }>(this.nextKey('read'), TRACE_OPS.search, { ...options, text }))
        .items,
  };

  private nextKey(kind: 'tool' | 'read'): string {
    return `#${kind}-${++this.numbered}`;
  }

  /** A copy. Of a large value, only the digest that the coordinator would keep. */
  private recordable(value: unknown): Json | undefined {
    if (value === undefined) return undefined;
    const { maxPayloadDepth } = this.turn.context.limits;
    const payload = toPayload(value, 'value', {
      maxPayloadBytes: Infinity,
      maxPayloadDepth: maxPayloadDepth - 1,
    });
    if (payload instanceof Refusal) return undefined;
    return digestIfLarge(payload) ?? (JSON.parse(payload.text) as Json);
  }

  private warnOnce(thrown: unknown): void {
    if (this.hasWarned || this.turn.isOver) return;
    this.hasWarned = true;
    const { task, context } = this.turn;
    const fields = {
      run: task.run,
      step: task.step,
      id: task.id,
      ...loggable(task, setbackOf(thrown).error),
    };
    context.logger.warn(fields, 'A tool call was not recorded');
  }
}
