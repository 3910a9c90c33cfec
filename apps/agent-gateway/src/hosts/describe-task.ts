import type { BlobAddress, Briefing } from '#contracts';
import type { Task } from '#sdk';
import type { Hosted } from './host.js';

const blobAddresses = new WeakMap<Task, BlobAddress>();

/** Has each task's description say where its agent may read and write blobs. That costs a round trip. */
export const withBlobAddress =
  (run: Hosted['run']): Hosted['run'] =>
  async (input, task) => {
    blobAddresses.set(task, await task.blobs.address());
    return run(input, task);
  };

/** All that a hosted agent is told besides its input, whatever its host. What is undefined drops out of JSON. */
export function describeTask(task: Task) {
  const { id, run, stepName: step, attempt, idempotencyKey, timeoutMs, traceparent, hlc } = task;
  const briefing: Record<keyof Briefing | 'contract' | 'shadow' | 'authority' | 'blobs', unknown> = {
    contract: task.contract,
    shadow: task.shadow,
    promised: task.promised,
    authority: task.authority,
    blobs: blobAddresses.get(task),
    brief: task.brief,
    roster: task.roster,
    hasAdvisor: task.hasAdvisor,
    crew: task.crew,
    needs: task.needs,
    feedback: task.feedback,
    instructions: task.instructions,
    mail: task.mail.unread,
    topics: task.topics.unread,
    history: task.history,
    retrospective: task.retrospective,
  };
  return {
    identity: { id, run, step, attempt, idempotencyKey },
    context: { timeoutMs, traceparent, hlc },
    // As on the wire, a member is absent where there is nothing to tell.
    briefing: Object.fromEntries(Object.entries(briefing).filter(([, member]) => !isEmpty(member))),
  };
}

/** The `task` of an envelope. */
export function flatTask(task: Task): object {
  const { identity, context, briefing } = describeTask(task);
  return { ...identity, ...context, ...briefing };
}

const isEmpty = (member: unknown): boolean =>
  !member || (typeof member === 'object' && Object.keys(member).length === 0);
