import { canonicalJson, ERASED, type EventView, type Json, MASK, TRACE_OPS, type Usage } from '#contracts';
import { HELD_OUT } from '#engine';

/** A node of the run. One that is redone begins anew as another. */
export interface Step {
  path: string;
  parent: Step | undefined;
  openedSeq: number;
  input: Json | undefined;
  /** Set once it has completed. */
  result?: { seq: number; output: Json };
  /** Whether its children are the items of a `forEach`, which count from 0, where a loop's passes count from 1. */
  hasItems?: true;
  isSetAside?: true;
  attempts: Attempt[];
}

export interface Attempt {
  seq: number;
  agent: string;
  /** Whether it ended in such a way that its work had to be done again. */
  wasLost?: true;
  /** The latest report, and the event that has it. */
  spent?: { seq: number; usage: Usage };
}

/** A tool call or a task that gave something. */
export interface Work {
  kind: 'call' | 'step';
  step: Step;
  agent: string;
  tool?: string;
  /** Of a call. */
  attempt?: Attempt;
  /** Equal for equal values. Undefined for one that is unknown or masked. */
  request: string | undefined;
  response: string | undefined;
  result: Json | undefined;
  /** What ended before this `seq` was in hand when it began. */
  beganSeq: number;
  seq: number;
}

export interface Ledger {
  steps: Step[];
  /** In the order in which it ended. */
  work: Work[];
  /** The timers, signals and reviews that were waited for, in order. */
  waits: { seq: number; step: Step }[];
}

const LOSSES = new Set(['task-failed', 'task-returned', 'task-interrupted', 'task-canceled']);
const WAITS = new Set(['timer-set', 'signal-awaited', 'review-opened']);
const MASKS = [MASK, ERASED, HELD_OUT].map((mask) => JSON.stringify(mask));

export function printOf(value: Json | undefined): string | undefined {
  const text = value === undefined ? undefined : canonicalJson(value);
  return MASKS.some((mask) => text?.includes(mask)) ? undefined : text;
}

/** Sorts a run's events into the steps and the work that the detectors compare. */
export function ledgerOf(events: readonly EventView[]): Ledger {
  const ledger: Ledger = { steps: [], work: [], waits: [] };
  const byPath = new Map<string, Step>();
  for (const event of events) {
    const { type, seq, node: path, data } = event;
    if (type === 'run-started' || type === 'step-opened') {
      const parent = path === '' ? undefined : byPath.get(path.slice(0, Math.max(0, path.lastIndexOf('/'))));
      const step: Step = { path, parent, openedSeq: seq, input: data.input, attempts: [] };
      if (parent && keyOf(step) === '0') parent.hasItems = true;
      byPath.set(path, step);
      ledger.steps.push(step);
    }
    const step = byPath.get(path);
    if (step) enter(ledger, step, event);
  }
  return ledger;
}

function enter({ work, waits }: Ledger, step: Step, event: EventView): void {
  const { type, seq, data } = event;
  if (type === 'task-scheduled') step.attempts.push({ seq, agent: data.agent as string });
  if (type === 'step-superseded') step.isSetAside = true;
  if (WAITS.has(type)) waits.push({ seq, step });
  const isClosing = type === 'step-closed' || type === 'run-closed';
  if (isClosing && data.output !== undefined) step.result = { seq, output: data.output };
  const attempt = step.attempts.at(-1);
  if (!attempt) return;
  if (LOSSES.has(type)) attempt.wasLost = true;
  if (type.startsWith('task-') && data.usage)
    attempt.spent = { seq, usage: { ...attempt.spent?.usage, ...(data.usage as Usage) } };
  const done = isClosing ? taskIn(step) : callIn(event);
  if (done) work.push({ ...done, step, seq, agent: attempt.agent, attempt: isClosing ? undefined : attempt });
}

type Done = Omit<Work, 'step' | 'seq' | 'agent'>;

const taskIn = ({ input, result, openedSeq }: Step): Done | undefined =>
  result && {
    kind: 'step',
    request: printOf(input),
    response: printOf(result.output),
    result: result.output,
    beganSeq: openedSeq,
  };

/** A call that failed or that polls is made again with good reason. A result that is not told is taken to be the same. */
function callIn({ type, seq, data }: EventView): Done | undefined {
  const isSearch = type === 'trace-read' && data.op === TRACE_OPS.search;
  if (!isSearch && (type !== 'tool-called' || data.error || data.poll)) return undefined;
  const result = isSearch ? data.found : data.result;
  return {
    kind: 'call',
    tool: (isSearch ? data.op : data.tool) as string,
    request: printOf(data.args),
    response: result === undefined ? '' : printOf(result),
    result,
    beganSeq: seq,
  };
}

export const keyOf = ({ path }: Step): string => path.slice(path.lastIndexOf('/') + 1);

/** The step, and those around it, the innermost first. */
export const lineageOf = (step: Step | undefined): Step[] => (step ? [step, ...lineageOf(step.parent)] : []);

export const isItem = (step: Step): boolean => step.parent?.hasItems === true;

/** A crew's hop, a cycle's plan or round, a subtask or a loop's pass: each goes on from what the last one found. */
export const isIteration = (step: Step): boolean =>
  /^(?:(?:hop|plan|round)-\d+$|@)/.test(keyOf(step)) || (/^\d+$/.test(keyOf(step)) && !isItem(step));
