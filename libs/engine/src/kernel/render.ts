import type { Json } from '#contracts';
import type { ChildStep } from '#definitions';
import { renderPush } from '../a2a/correspondence.js';
import { messageToBlob } from '../blobs/run-blobs.js';
import type { Command, RunReport } from '../commands.js';
import { deviationNews } from '../deviations/run-deviations.js';
import { startOfChild } from '../leaves/child.js';
import { gatheringOf, handInOf, ownThreadsOf } from '../leaves/task-boards.js';
import { taskBody } from '../leaves/task-message.js';
import { INCIDENTS_LOG, POLICY_LOG } from '../logs.js';
import { commanding, type Outgoing } from '../machine.js';
import { retrospectiveReport } from '../notes/retrospective.js';
import { ERASURE } from '../privacy/commands.js';
import { routingNews } from '../routes/run-routing.js';
import { reviewSummary } from '../views/review-view.js';
import { errorOf, summaryOf } from '../views/run-view.js';
import { waitsForPerson } from './freeze.js';
import type { Attempt, Node, Outcome } from './node.js';
import { ROOT } from './path.js';
import { addressedNode, nodeAt, type Run } from './run.js';
import { traceparentOf } from './trace-context.js';

/** The message that one of `OUTBOX`'s keys stands for, as things are now. */
export function renderRun(run: Run, key: string, namespace: string): Outgoing | undefined {
  if (!key.includes(':')) return released(run, run.attempts.get(Number(key)), namespace);
  const [kind, number = '', webhook = ''] = key.split(':');
  const seq = Number(number);
  switch (kind) {
    case 'task': {
      const attempt = run.attempts.get(seq);
      return attempt && !attempt.end ? taskMessage(run, attempt, namespace) : undefined;
    }
    case 'start':
    case 'cancel':
    case 'starve':
      return toChild(run, addressedNode(run, seq) as Node<ChildStep> | undefined, kind);
    case 'hold-blob':
    case 'release-blob':
      return messageToBlob(run, number);
    case 'push':
      return renderPush(run, seq, Number(webhook));
    case 'gather':
      return gatheringOf(run, seq);
    case 'hand-in':
      return handInOf(run, seq);
    case 'archive-threads':
      return ownThreadsOf(run);
    case 'lift-freeze':
      return commanding(POLICY_LOG, {
        type: 'resume',
        scope: 'run',
        target: run.id,
        reason: 'The run has closed.',
      });
    case 'reload':
    case 'drift-detected':
    case 'watch-tripped':
      return notice(run, seq, webhook);
    case 'deviations':
      return deviationNews(run, seq);
    case 'routing':
      return routingNews(run, seq);
    case 'report':
      return report(run);
    case 'failure':
      return failureReport(run, seq);
    case 'retrospective':
      return retrospectiveReport(run, seq);
    case 'review-opened':
    case 'review-reminder': {
      const node = addressedNode(run, seq);
      if (!node?.review || node.outcome) return undefined;
      const atMs = kind === 'review-opened' ? node.openedAt : (node.reminder?.at ?? node.openedAt);
      return { type: 'webhook', webhook, event: kind, atMs, data: reviewSummary(run, node) as Json };
    }
    case 'run-closed': {
      const data = { ...summaryOf(run), error: errorOf(run) } as unknown as Json;
      return run.closed && { type: 'webhook', webhook, event: kind, atMs: run.closed.at, data };
    }
    default:
      return undefined;
  }
}

function released(run: Run, attempt: Attempt | undefined, namespace: string): Outgoing | undefined {
  if (!attempt || attempt.end || attempt.beganAt !== undefined) return undefined;
  if (attempt.terms.handshake !== false) return taskMessage(run, attempt, namespace);
  return commanding(run.id, { type: 'dispatch', attempt: attempt.seq });
}

function taskMessage(run: Run, attempt: Attempt, namespace: string): Outgoing {
  const { agent, hash, contract } = attempt.terms;
  const node = nodeAt(run, attempt.path);
  const body = taskBody(namespace, run, node, attempt);
  const traceparent = traceparentOf(run, attempt.seq);
  return {
    type: 'task',
    agent,
    contract: contract?.slice(0, contract.indexOf('@')),
    body,
    hash,
    hlc: attempt.hlc,
    traceparent,
    affinity: node.opening.affinity,
  };
}

function toChild(
  run: Run,
  node: Node<ChildStep> | undefined,
  kind: 'start' | 'cancel' | 'starve',
): Outgoing | undefined {
  if (!node?.child) return undefined;
  const { run: log, canceledFor } = node.child;
  const start = startOfChild(run, node);

  if (kind === 'cancel') return commanding(log, { type: 'cancel', reason: canceledFor ?? '', start });
  if (node.outcome) return undefined;
  return commanding(log, kind === 'start' ? start : { type: 'starve', start });
}

function report(run: Run): Outgoing | undefined {
  const { origin } = run.terms;
  if (!origin) return undefined;
  // What is left of an erased output must not be taken for the result.
  const closing: Outcome | undefined =
    run.erasedAt === undefined ? run.closed?.data : { state: 'canceled', error: ERASURE };
  const validUntil = closing?.output && run.nodes.get(ROOT)?.validUntil;
  const command: RunReport = {
    type: 'run-report',
    run: run.id,
    node: origin.node,
    seq: run.seq,
    usage: run.usage,
    validUntilMs: validUntil === Infinity ? undefined : validUntil,
    needsPerson: waitsForPerson(run),
    outcome: closing && ({ state: closing.state, output: closing.output, error: closing.error } as Outcome),
    quotes: closing && run.veil?.quotesIn(closing.output ? closing.output.value : closing.error.message),
  };
  return commanding(origin.log, command);
}

function failureReport(run: Run, seq: number): Outgoing | undefined {
  const record = run.failures.get(seq);
  if (!record) return undefined;
  const { agent, errorType: code, affectedAgents, boundaryBreach } = record;
  const id = `${run.id}:${seq}`;
  const command: Command = {
    type: 'failure-report',
    id,
    agent,
    code,
    run: run.id,
    affectedAgents,
    boundaryBreach,
  };
  return commanding(INCIDENTS_LOG, command);
}

function notice(run: Run, seq: number, webhook: string): Outgoing | undefined {
  const event = run.notices.get(seq);
  if (event?.type === 'reload-wanted') {
    const begun: Command = { type: 'reload-begun', agent: event.data.agent };
    return {
      type: 'command',
      log: POLICY_LOG,
      command: { type: 'request-reload', ...event.data },
      ifTaken: begun,
      ifRefused: () => begun,
    };
  }
  if (!event) return undefined;
  const { webhooks, sinceMs, ...finding } = { sinceMs: undefined, ...event.data };
  return {
    type: 'webhook',
    webhook,
    event: event.type,
    atMs: event.at,
    data: { run: run.id, ...finding } as Json,
  };
}
