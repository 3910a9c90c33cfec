import { type Briefing, type Failure, failure, type Json, type Limits, type Payload } from '#contracts';
import type { Step, Template } from '#definitions';
import type { RunFact } from '../kernel/events.js';
import type { Node, Outcome } from '../kernel/node.js';
import type { Stack } from '../kernel/table.js';
import type { Choice } from '../routes/choose.js';

/**
 * A way to combine steps. It only says which children to open and when to close: deadlines, cancel,
 * budgets and causes are the kernel's. A refusal that it lets escape, as from an expression, fails its step.
 */
export interface Pattern<Def extends Step, State extends Json = never> {
  start(def: Def, scope: Scope<State>): Move<State>;
  childClosed(def: Def, child: Closed, scope: Scope<State>): Move<State>;
  /** Some of its children have been set aside, to be done again. */
  reopen?(def: Def, scope: Scope<State>): Move<State>;
  /** A variable that the pattern gives to the expressions within one of its children. */
  variable?(name: string, childKey: string, view: View): Json | undefined;
}

export interface Move<State extends Json = never> {
  state?: State;
  notes?: Note[];
  /** Cancels the children that are open, for this reason. Closing does so too. */
  cancel?: string;
  open?: Child[];
  close?: Outcome;
}

/** An event that tells readers of the trace what a pattern saw. It changes nothing. */
export type Note = Extract<
  RunFact,
  {
    type:
      | 'vote-cast'
      | 'vote-missed'
      | 'vote-tallied'
      | 'verdict-given'
      | 'control-returned'
      | 'route-chosen'
      | 'shadow-cast';
  }
>;

export interface Child {
  key: string;
  step: Step;
  /** For a step that has no input of its own. */
  input?: Payload;
  /** Skips the step unless this gives true. */
  when?: Template | undefined;
  /** Skips the step, as its needs were not met. */
  isUnwanted?: boolean;
  /** Evaluates its expressions in the place of this node, and with its `output`. */
  within?: string;
  /** For the tasks within it, besides what its parent was given for them. */
  briefing?: Briefing | undefined;
  /** Keeps its parent's briefing from it. */
  isFresh?: boolean;
  /** For a review: why the person is asked. */
  asking?: Failure | undefined;
  /** The key under which a suspended task asked for it. */
  request?: string;
  /** The path of the task that passed this work on, whose authority it narrows, to these grants at most. */
  actsFor?: string | undefined;
  grants?: string[] | undefined;
  /** In place of the step's own. They are never evaluated. */
  thread?: string | undefined;
  affinity?: string | undefined;
}

export interface Closed extends Pick<Node, 'step' | 'input' | 'opening' | 'decision' | 'handedOffTo'> {
  key: string;
  outcome: NonNullable<Node['outcome']>;
}

export interface View {
  readonly node: Readonly<Node>;
  readonly child: (key: string) => Readonly<Node> | undefined;
}

export interface Scope<State extends Json = never> extends View {
  readonly state: State | undefined;
  readonly limits: Limits;
  /** The run's completed steps that have a compensation, the latest on top. */
  readonly undoable: Stack<string>;
  find(path: string): Readonly<Node> | undefined;
  /** The key of a child that an agent named. */
  segmentFor(key: string): string;
  /** The agents that a step can call, through child runs too. */
  agentsOf(step: Step): string[];
  /** Those that can work now come first. Its verifiers are left out. */
  agentsServing(contract: string): string[];
  /** For a route step: what its contract's route draws. Undefined if there is none. */
  choose(contract: string, keyOf: () => string | undefined): Choice | undefined;
  describe(agent: string): string | undefined;
  /** Evaluates a template in this node's place, or in that of a closed child, whose `output` it then sees. */
  evaluate(template: Template, what: string, childKey?: string): Payload;
  /** Checks a value against the limits on a payload. */
  payload(value: Json, what: string): Payload;
}

export const completed = (output: Payload): Move => ({ close: { state: 'completed', output } });

/** Fails for a child's error, and says where that arose. */
export function failedWithin({ outcome }: Closed, where?: string): Move {
  const { code, message } = outcome.error ?? failure('internal', 'It was skipped.');
  return { close: { state: 'failed', error: { code, message: where ? `${where}: ${message}` : message } } };
}

/** For a pattern that never opens a child. */
export function hasNoChildren(def: Step): never {
  throw new Error(`The ${def.kind} step ${def.name} has no children.`);
}
