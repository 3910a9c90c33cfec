import type {
  Declaration,
  Json,
  JsonObject,
  MailDraft,
  TaskMessage,
  ToolCall,
  TopicDraft,
  TraceSearch,
} from '#contracts';
import type { Dice } from '../../dice.js';
import type { Scenario } from '../../scenario/scenario.js';
import type { Names } from '../../tally.js';

/** One thing that an agent does, as the wire has it. After a call, and after a refusal, it makes its next. */
export type Move =
  | { type: 'call'; key: string; op: 'mail.send'; args: MailDraft }
  | { type: 'call'; key: string; op: 'topic.publish'; args: TopicDraft }
  | { type: 'call'; key: string; op: 'note.add'; args: { note: Json } }
  | { type: 'call'; key: string; op: 'tool.record'; args: ToolCall }
  | { type: 'call'; key: string; op: 'trace.search'; args: TraceSearch }
  | { type: 'suspend'; requests: Record<string, JsonObject> }
  | { type: 'handoff'; to: string; input: Json }
  | { type: 'result'; output: Json; declaration?: Declaration }
  | { type: 'failure'; error: { code: string; message: string }; retryable: false }
  /** It goes on heartbeating, and says nothing more. */
  | { type: 'silence' };

export type Habit = Names['habit'];

/** What an agent goes by in one turn. */
export interface Occasion {
  agent: string;
  task: TaskMessage;
  dice: Dice;
  scenario: Scenario;
  /** One of these, and the same one each time that `who` is asked within the task's step. */
  habit: <const One extends Habit>(who: string, among: readonly One[]) => One;
}

/** `by` makes each result differ from any other attempt's. */
export const result = ({ id }: TaskMessage, fields: JsonObject = {}): Move => ({
  type: 'result',
  output: { by: id, ...fields },
});

export const junk = (dice: Dice): Move => ({
  type: 'result',
  output: dice.pick<Json>([null, 42, 'PASS', [], { tasks: 'many', score: 7, pass: 'yes', resolved: 1 }]),
});

export const refusal = (message: string): Move => ({
  type: 'failure',
  error: { code: 'unwilling', message },
  retryable: false,
});
