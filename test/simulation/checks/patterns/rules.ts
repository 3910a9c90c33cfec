import { canonicalJson, type Limits } from '#contracts';
import type { Step } from '#definitions';
import type { Trace } from '../trace.js';
import type { Ending, EventOf, NodeOf, TracedNode } from '../traced-node.js';

export type Flaw = string | false | undefined;

export interface Opened {
  key: string;
  step: Step;
  data: EventOf<'step-opened'>['data'];
}

export interface Setting {
  trace: Trace;
  limits: Limits;
}

/** What must hold for one kind of step, as docs/patterns.md has it. The node is as it was before the event. */
export interface Rules<Kind extends Step['kind']> {
  opens?(node: NodeOf<Kind>, child: Opened, setting: Setting): Flaw;
  /** Not asked about a cancel or a TTL, which can come at any time. */
  closes(node: NodeOf<Kind>, ending: Ending, setting: Setting): Flaw;
}

export const isSame = (one: unknown, other: unknown): boolean =>
  canonicalJson(one ?? null) === canonicalJson(other ?? null);

export const isCompleted = ({ end }: TracedNode): boolean => end?.state === 'completed';
