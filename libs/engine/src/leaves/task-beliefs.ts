import { type Json, Payload, Refusal, type ResultReply } from '#contracts';
import { describeDrift, driftsIn, recordDrifts } from '../kernel/drift.js';
import type { DataOf } from '../kernel/events.js';
import type { Recorder } from '../kernel/recorder.js';
import type { Answer } from './task-replies.js';
import { failAttempt, schedule, type TaskNode } from './task.js';

const FREE_STALE_RESULTS = 2;

/** Completes a task with a result or a handoff, which `count` records, unless it rests on a stale world model. */
export function completeUnlessStale(
  recorder: Recorder,
  node: TaskNode,
  reply: Pick<ResultReply, 'usage' | 'worldModel'>,
  output: Payload,
  count: (worldModel: Payload | undefined) => void,
): Answer {
  const worldModel = reply.worldModel && recorder.admit(Payload.of(reply.worldModel as Json));
  const drifts = reply.worldModel ? driftsIn(recorder, node, reply.worldModel) : [];
  const toRedo = drifts.filter(({ action }) => action === 'reload');
  const own = toRedo.find(({ path }) => path === node.path);
  if (!own) count(worldModel);
  if (drifts.length > 0) recordDrifts(recorder, node, drifts);
  if (own)
    return answerStale(recorder, node, new Refusal('drift', describeDrift(own)), {
      usage: reply.usage,
      worldModel,
    });
  return {
    outcome: { state: 'completed', output: recorder.admit(output) },
    stale: toRedo.length > 0 ? toRedo : undefined,
  };
}

/** The task is done again once its agent has reloaded. An agent that confirms and is stale all the same uses up its attempts. */
function answerStale(
  recorder: Recorder,
  node: TaskNode,
  refusal: Refusal,
  told: Pick<DataOf<'task-returned'>, 'usage' | 'worldModel'>,
): Answer {
  const error = refusal.failure;
  if ((node.task?.staleResults ?? 0) >= FREE_STALE_RESULTS)
    return { refusal, outcome: failAttempt(recorder, node, { error, usage: told.usage }) };
  recorder.record('task-returned', node.path, { error, ...told });
  return { refusal, outcome: schedule(recorder, node) };
}
