import { type Failure, failure } from '#contracts';
import { FREEZE_PREFIX, POLICY_LOG } from '../logs.js';
import { type Freeze, freezeKey } from '../policy/freezes.js';
import type { Policy } from '../policy/policy.js';
import type { RunEvent } from './events.js';
import type { Node } from './node.js';
import { ROOT } from './path.js';
import type { Recorder } from './recorder.js';
import { currentAttempt, openNodes, type Run } from './run.js';
import type { Tree } from './tree.js';

const FROZEN = failure('frozen', 'It is frozen.');

export const isFrozen = (run: Run, node: Node): boolean =>
  run.freeze !== undefined || node.freeze !== undefined;

function freezesOver({ freezes }: Policy, { id, terms }: Run): Freeze[] {
  if (freezes.size === 0) return [];
  const keys = [...(terms.ancestors ?? []), id].map((run) => freezeKey('run', run));
  // Muster's own questions to a person must get through: one of them is whether to resume.
  const isQuestion = terms.origin?.log === POLICY_LOG || terms.origin?.log.startsWith(FREEZE_PREFIX);
  return (isQuestion ? keys : [freezeKey('namespace'), ...keys]).flatMap((key) => freezes.get(key) ?? []);
}

/** Those over the whole run, and those of the agents of its open tasks. */
export function freezesHolding(policy: Policy, run: Run): Freeze[] {
  if (run.closed) return [];
  const agents = new Set(openNodes(run).flatMap(({ step }) => (step.kind === 'task' ? step.agent : [])));
  return [
    ...freezesOver(policy, run),
    ...[...agents].flatMap((agent) => policy.freezes.get(freezeKey('agent', agent)) ?? []),
  ];
}

/** As a parent is told. A freeze that holds the parent too is left out, or the parent would still seem to need a person once it has resumed. */
export const waitsForPerson = ({ closed, personWaits, freeze, takeover }: Run): boolean =>
  !closed && (personWaits > 0 || freeze?.own !== undefined || takeover !== undefined);

const CHANGING = new Set<RunEvent['type']>([
  'run-frozen',
  'freeze-narrowed',
  'run-resumed',
  'step-taken-over',
  'takeover-closed',
]);

/** Whether `waitsForPerson` may have changed, though the run's state has not. */
export const changesFreeze = ({ type }: RunEvent): boolean => CHANGING.has(type);

/** A run's freeze fails it at its TTL. Any other stands, so what it holds is given one more period for a person to act. */
const holdsUntil = ({ scope, expiresAtMs }: Freeze, { now, limits }: Recorder['context']): number =>
  scope === 'run' ? expiresAtMs : Math.max(expiresAtMs, now) + limits.freezeTtlMs;

const expired = (what: string): { state: 'failed'; error: Failure } => ({
  state: 'failed',
  error: failure('ttl-expired', `The ${what} was still frozen after the freeze's TTL.`),
});

/**
 * Brings a run in line with the policy's freezes. It comes before every command, so no command can slip past a freeze
 * that the run has not been told of yet. Answers whether anything has changed.
 */
export function followFreezes(tree: Tree): boolean {
  const { recorder } = tree;
  const { run, context } = recorder;
  const freezes = freezesOver(context.policy, run);
  if (run.closed || (!run.freeze && freezes.length === 0)) return false;
  const before = recorder.events.length;
  for (const freeze of freezes.filter(({ id }) => !run.freeze?.ids.includes(id))) {
    const { id, scope, target, reason, by } = freeze;
    const sinceMs = Math.max(freeze.sinceMs, run.submitted.at);
    recorder.record('run-frozen', ROOT, {
      freeze: id,
      scope,
      target,
      reason,
      by,
      sinceMs,
      expiresAtMs: holdsUntil(freeze, context),
    });
    for (const node of openNodes(run)) takeBack(recorder, node, freeze.interrupts);
  }
  if (freezes.length > 0 && run.freeze?.ids.length !== freezes.length) {
    const expiresAtMs = Math.min(...freezes.map((freeze) => holdsUntil(freeze, context)));
    recorder.record('freeze-narrowed', ROOT, { freezes: freezes.map(({ id }) => id), expiresAtMs });
  }
  // A run may hear of a resume late, and is not failed for that.
  if (freezes.length === 0 && !run.takeover)
    tree.release(openNodes(run), () => recorder.record('run-resumed', ROOT, {}));
  else if (run.freeze && run.freeze.expiresAtMs <= context.now) tree.end(expired('run'));
  return recorder.events.length > before;
}

/** The same for a task, and the freeze of its agent. */
export function freezeTaskIfDue(recorder: Recorder, node: Node): void {
  const { context } = recorder;
  if (context.policy.freezes.size === 0 || node.step.kind !== 'task' || node.outcome) return;
  const freeze = context.policy.freezes.get(freezeKey('agent', node.step.agent));
  if (!freeze || freeze.id === node.freeze?.id) return;
  const sinceMs = Math.max(freeze.sinceMs, node.openedAt);
  recorder.record('task-frozen', node.path, {
    freeze: freeze.id,
    reason: freeze.reason,
    sinceMs,
    expiresAtMs: holdsUntil(freeze, context),
  });
  takeBack(recorder, node, freeze.interrupts);
}

export function followAgentFreeze(tree: Tree, node: Node): void {
  const { recorder } = tree;
  const { policy, now } = recorder.context;
  freezeTaskIfDue(recorder, node);
  if (!node.freeze || node.step.kind !== 'task') return;
  if (!policy.freezes.has(freezeKey('agent', node.step.agent)))
    tree.release([node], () => recorder.record('task-resumed', node.path, {}));
  else if (node.freeze.expiresAtMs <= now) tree.interrupt(node, expired('task'));
}

/** Ends an attempt at no cost, and holds its task. One that has begun is left to finish, unless it is interrupted. */
export function takeBack(recorder: Recorder, node: Node, interrupts: boolean): void {
  const attempt = currentAttempt(recorder.run, node);
  if (!attempt || (attempt.beganAt !== undefined && !interrupts)) return;
  recorder.record('task-returned', node.path, { error: FROZEN });
  recorder.record('step-held', node.path, {});
}
