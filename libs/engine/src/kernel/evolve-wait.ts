import { NO_USAGE } from './budget.js';
import type { RunEvent } from './events.js';
import { spend } from './evolve-task.js';
import { asksForGrant, type Node } from './node.js';
import { present } from './present.js';
import { addressedNode, pauseTtl, type Run } from './run.js';

export function evolveWait(run: Run, node: Node, event: RunEvent): void {
  switch (event.type) {
    case 'timer-set':
      node.dueAt = event.data.dueAtMs;
      break;
    // It changes nothing but that the run has begun.
    case 'signal-awaited':
      break;
    case 'signal-taken': {
      const oldest = run.signals.findIndex(({ name }) => name === event.data.name);
      run.signals = run.signals.toSpliced(oldest, 1);
      break;
    }
    case 'review-opened':
      node.review = event.data;
      node.dueAt = event.data.remindAtMs;
      run.addressed.set(node.openedSeq, node.path);
      setNeedsPerson(run, node, true, event.at);
      break;
    case 'review-reminder':
      node.reminder = event;
      node.dueAt = event.data.remindAtMs;
      break;
    case 'review-approved':
      node.approvals = event.data.output ? [event] : [...(node.approvals ?? []), event];
      if (event.data.output) node.revision = (node.revision ?? 0) + 1;
      break;
    case 'review-reused':
      node.decision = addressedNode(run, event.data.review)?.decision;
      node.review = addressedNode(run, event.data.review)?.review;
      run.addressed.set(node.openedSeq, node.path);
      break;
    case 'review-decided':
      node.decision = event.data;
      break;
    case 'child-started':
      node.child = { childSeq: 0, usage: NO_USAGE, ...event.data };
      run.addressed.set(node.openedSeq, node.path);
      break;
    case 'child-reported':
      node.child = { ...present(node.child, 'child run'), childSeq: event.data.childSeq };
      spend(run, node, node.child, event.data.usage);
      node.validUntil = event.data.validUntilMs ?? Infinity;
      run.hasExpiringResults ||= node.validUntil !== Infinity;
      if (!node.outcome) setNeedsPerson(run, node, event.data.needsPerson, event.at);
      break;
    case 'child-canceled':
      node.child = { ...present(node.child, 'child run'), canceledFor: event.data.reason };
      break;
    default:
      return;
  }
  run.hasBegun = true;
}

export function setNeedsPerson(run: Run, node: Node, needsPerson: boolean, at: number): void {
  if (node.needsPerson === needsPerson) return;
  node.needsPerson = needsPerson;
  run.personWaits += needsPerson ? 1 : -1;
  if (asksForGrant(node)) run.grantWaits += needsPerson ? 1 : -1;
  pauseTtl(run, needsPerson, at);
}
