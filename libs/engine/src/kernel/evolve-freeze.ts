import type { RunEvent } from './events.js';
import type { Node } from './node.js';
import { currentAttempt, nodeAt, openNodes, pauseTtl, type Run } from './run.js';

/** Applies an event about a freeze, a takeover or a kept result, and ignores any other. */
export function evolveFreeze(run: Run, event: RunEvent): void {
  const node = (): Node => nodeAt(run, event.node);
  switch (event.type) {
    case 'run-frozen': {
      const { freeze: id, scope, target, sinceMs, expiresAtMs } = event.data;
      run.wasFrozen = true;
      run.lastFreeze = id;
      if (!run.freeze) pauseTtl(run, true, sinceMs);
      run.freeze = {
        ids: [...(run.freeze?.ids ?? []), id],
        own: scope === 'run' && target === run.id ? id : run.freeze?.own,
        expiresAtMs: Math.min(run.freeze?.expiresAtMs ?? Infinity, expiresAtMs),
      };
      for (const open of openNodes(run)) open.pausedAt ??= sinceMs;
      break;
    }
    case 'freeze-narrowed': {
      const { freezes: ids, expiresAtMs } = event.data;
      run.freeze = { ids, own: ids.find((id) => id === run.freeze?.own), expiresAtMs };
      break;
    }
    case 'run-resumed':
      run.freeze = undefined;
      pauseTtl(run, false, event.at);
      for (const open of openNodes(run)) release(run, open, event.at);
      break;
    case 'task-frozen':
      run.wasFrozen = true;
      run.lastFreeze = event.data.freeze;
      if (!node().freeze) countFrozenTask(run, true, event.data.sinceMs);
      node().freeze = { id: event.data.freeze, expiresAtMs: event.data.expiresAtMs };
      node().pausedAt ??= event.data.sinceMs;
      break;
    case 'task-resumed':
      thawTask(run, node(), event.at);
      release(run, node(), event.at);
      break;
    case 'step-held':
      node().held = event.data;
      node().dueAt = undefined;
      run.queued.delete(event.node);
      break;
    case 'result-kept':
      run.seeds.set(event.data.path, event.data);
      run.hasSeeds = true;
      break;
    case 'step-taken-over':
      applyChange(run, event);
      break;
    case 'takeover-compared':
      run.takeover &&= { ...run.takeover, isCompared: true };
      break;
    case 'takeover-closed':
      run.takeover = undefined;
      break;
    default:
  }
}

function countFrozenTask(run: Run, isFrozen: boolean, at: number): void {
  run.frozenTasks += isFrozen ? 1 : -1;
  pauseTtl(run, isFrozen, at);
}

export function thawTask(run: Run, node: Node, at: number): void {
  if (node.freeze) countFrozenTask(run, false, at);
  node.freeze = undefined;
}

/** What was held is acted on in the same decision, and held anew if another freeze still covers it. */
function release(run: Run, node: Node, at: number): void {
  node.held = undefined;
  if (run.freeze || node.freeze || node.pausedAt === undefined) return;
  const pausedMs = at - node.pausedAt;
  node.pausedAt = undefined;
  if (node.expiresAt !== undefined) node.expiresAt += pausedMs;
  // A backoff has done its job by waiting.
  if (node.dueAt !== undefined && (!node.task || currentAttempt(run, node))) node.dueAt += pausedMs;
}

function applyChange(run: Run, { data, seq }: Extract<RunEvent, { type: 'step-taken-over' }>): void {
  run.takeover = { changes: [...(run.takeover?.changes ?? []), data], isCompared: false };
  const node = run.nodes.get(data.path);
  if (!node) return;
  node.dueAt = undefined;
  node.handedOffTo = undefined;
  // It is new work, and an agent that knows the old key would only repeat its answer.
  node.generation = seq;
  // So would one that got its old checkpoints and answers back.
  if (node.task) {
    const { instructions, approvals } = node.task.carried;
    node.task = {
      ...node.task,
      carried: { instructions, approvals },
      calls: undefined,
      spent: 0,
      isBetweenTurns: false,
    };
  }
  if (data.action === 'edit' && data.expected) node.input = data.expected;
  if (data.agent !== undefined && node.step.kind === 'task') node.step = { ...node.step, agent: data.agent };
}
