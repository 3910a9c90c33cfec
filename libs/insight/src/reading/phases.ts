import { type Phase, PHASE_KINDS, type PhaseKind, type TimeSplit } from '#contracts';
import type { RunEvent } from '#engine';
import type { StepRecord } from './trace.js';

/** What a step does from each of these events on. */
const PHASE_AFTER: Partial<Record<RunEvent['type'], PhaseKind>> = {
  'task-queued': 'gate',
  'task-gathering': 'dependency',
  'task-scheduled': 'unclaimed',
  'task-dispatched': 'agent',
  'task-acked': 'agent',
  'task-failed': 'backoff',
  'task-returned': 'backoff',
  'task-suspended': 'dependency',
  'task-interrupted': 'dependency',
  'task-canceled': 'dependency',
  'task-completed': 'dependency',
  'task-handed-off': 'dependency',
  'step-held': 'frozen',
  'review-opened': 'person',
  'timer-set': 'wait',
  'signal-awaited': 'wait',
  'child-started': 'childRun',
};

/** An agent that says one of these has the task, whether or not it acked. */
const SIGNS_OF_WORK = new Set<RunEvent['type']>([
  'task-checkpointed',
  'task-spent',
  'task-completed',
  'task-handed-off',
  'task-suspended',
]);

const LEAVES = new Set(['task', 'timer', 'signal', 'review', 'child']);

/** Whether it touches the world itself. The others only open steps. */
export const isLeaf = ({ node }: StepRecord): boolean => LEAVES.has(node.step.kind);

/** What a leaf did from its opening until it closed, or else until `untilMs`. The times are epoch times. */
export function phasesOf(step: StepRecord, untilMs: number): Phase[] {
  const phases: Phase[] = [];
  let atMs = step.node.openedAt;
  const spend = (kind: PhaseKind, toMs: number): void => {
    if (toMs <= atMs) return;
    const last = phases.at(-1);
    if (last?.kind === kind) last.toMs = toMs;
    else phases.push({ kind, fromMs: atMs, toMs });
    atMs = toMs;
  };
  let doing: PhaseKind = 'dependency';
  for (const event of step.events) {
    if (event === step.closing) break;
    if (doing === 'unclaimed' && SIGNS_OF_WORK.has(event.type)) doing = 'agent';
    const next = PHASE_AFTER[event.type];
    if (!next) continue;
    if (doing === 'unclaimed' && event.type === 'task-acked') {
      spend('gate', Math.min(event.at, atMs + (event.data.gateMs ?? 0)));
      doing = 'broker';
    }
    spend(doing === 'unclaimed' && event.type === 'task-dispatched' ? 'gate' : doing, event.at);
    doing = next;
  }
  spend(doing, step.closing?.at ?? untilMs);
  return phases;
}

/** How long a step had to wait to open: for the steps that it needs, or as an item for its turn. */
export function waitToOpen({ parent, node, needs }: StepRecord): Phase[] {
  const isItem = parent?.node.step.kind === 'forEach';
  if (!parent || (!isItem && needs.length === 0) || node.openedAt <= parent.node.openedAt) return [];
  return [{ kind: isItem ? 'gate' : 'dependency', fromMs: parent.node.openedAt, toMs: node.openedAt }];
}

export function splitOf(phases: Iterable<Phase>): TimeSplit {
  const split = {} as TimeSplit;
  for (const kind of PHASE_KINDS) split[`${kind}Ms`] = 0;
  for (const { kind, fromMs, toMs } of phases) split[`${kind}Ms`] += toMs - fromMs;
  return split;
}
