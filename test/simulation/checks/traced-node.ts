import { isObject, type Json, type JsonObject } from '#contracts';
import type { Step } from '#definitions';
import type { RunEvent } from '#engine';

export type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;

export interface TracedAttempt {
  seq: number;
  node: TracedNode;
  terms: EventOf<'task-scheduled'>['data'];
  beganAtMs?: number;
  /** Of the ack that was committed. */
  nonce?: string;
  end?: RunEvent;
}

export interface TracedNode {
  /** The last part of its path. */
  key: string;
  step: Step;
  /** Tells it from the earlier and later steps at its path, which a redo sets aside. */
  generation: string;
  /** Absent if it was skipped. */
  opening: EventOf<'step-opened'>['data'] | undefined;
  parent: TracedNode | undefined;
  /** In the order that they opened. */
  children: TracedNode[];
  /** Its own, from its opening on. */
  events: RunEvent[];
  /** The latest that it may close. */
  expiresAtMs: number | undefined;
  /** When its timer, its attempt's timeout or its backoff ends. */
  dueAtMs?: number | undefined;
  attempt?: TracedAttempt;
  /** Since when its deadlines stand still. */
  pausedAtMs?: number | undefined;
  /** By its agent's freeze. */
  isFrozen?: boolean;
  /** The outcome that waits for the end of a freeze. */
  held?: Ending | undefined;
  /** Set if its outcome was kept or supplied before it began. */
  reuse?: EventOf<'step-reused'>['data'];
  openChildren: number;
  end?: Ending;
}

export type NodeOf<Kind extends Step['kind']> = TracedNode & { step: Extract<Step, { kind: Kind }> };

export interface Ending {
  state: string;
  output?: Json | undefined;
  error?: { code: string; message: string } | undefined;
}

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const keyOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

const ATTEMPT_ENDINGS = new Set<RunEvent['type']>([
  'task-completed',
  'task-failed',
  'task-returned',
  'task-canceled',
  'task-handed-off',
  'task-suspended',
  'task-interrupted',
]);

export const endsAttempt = ({ type }: RunEvent): boolean => ATTEMPT_ENDINGS.has(type);

export const hasResult = (attempt: TracedAttempt | undefined): boolean =>
  attempt?.end?.type === 'task-completed' || attempt?.end?.type === 'task-handed-off';

export const eventsOf = <Type extends RunEvent['type']>(
  { events }: TracedNode,
  type: Type,
): EventOf<Type>[] => events.filter((event): event is EventOf<Type> => event.type === type);

export const verdictOn = ({ events, reuse }: Pick<TracedNode, 'events' | 'reuse'>): string | undefined =>
  (reuse?.decision ?? events.find((event) => event.type === 'review-decided')?.data)?.verdict;

/** Agents answer junk too. */
export const fieldsOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

/** The node and those around it, the innermost first. */
export const lineageOf = (node: TracedNode | undefined): TracedNode[] =>
  node ? [node, ...lineageOf(node.parent)] : [];

export const agentAt = ({ step }: TracedNode): string | undefined =>
  step.kind === 'task' ? step.agent : undefined;

export function endingOf({ data }: EventOf<'step-closed' | 'run-closed'>): Ending {
  return { state: data.state, output: data.output?.value, error: data.error };
}
