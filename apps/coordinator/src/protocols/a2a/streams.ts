import { UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { isClosedState } from '#contracts';
import { a2aStatusOfProgress, type A2aTask, a2aTaskOf, type News, type Standing } from '#control';
import { type Deputy, isAtRest } from '../deputy.js';

/** A `StreamResponse` as it goes over the wire. */
export type Update = { task: A2aTask } | { statusUpdate: object } | { artifactUpdate: object };

/** After a message: the task, and what follows until it closes or asks for something. */
export async function* followMessage(
  deputy: Deputy,
  first: Standing,
  signal: AbortSignal,
): AsyncGenerator<Update> {
  yield { task: a2aTaskOf(first) };
  if (!isAtRest(first)) yield* updatesAfter(first, newsOf(deputy, first.run.id, signal), isAtRest);
}

/** The task as it is, and what follows until it closes. Earlier progress is not told again. */
export async function* subscribe(deputy: Deputy, run: string, signal: AbortSignal): AsyncGenerator<Update> {
  await deputy.permit('GET /v1/runs/:id/stream', run);
  const news = newsOf(deputy, run, signal);
  for await (const { standing } of news) {
    if (!standing) continue;
    if (isClosedState(standing.run.state))
      throw new UnsupportedOperationError(`The task ${run} is ${standing.run.state}. Use GetTask.`);
    yield { task: a2aTaskOf(standing) };
    yield* updatesAfter(standing, news, () => false);
  }
}

const newsOf = ({ namespace }: Deputy, run: string, signal: AbortSignal): AsyncGenerator<News> =>
  namespace.standings.follow(run, signal, { hasProgress: true });

async function* updatesAfter(
  first: Standing,
  news: AsyncIterable<News>,
  isLast: (standing: Standing) => boolean,
): AsyncGenerator<Update> {
  const { id: taskId, contextId, status: firstStatus } = a2aTaskOf(first);
  let told = JSON.stringify(firstStatus);
  let { run } = first;
  for await (const { standing, progress } of news) {
    if (progress) {
      const { seq, node, attempt } = progress;
      const metadata = { muster: { seq, node, attempt } };
      yield { statusUpdate: { taskId, contextId, status: a2aStatusOfProgress(run, progress), metadata } };
      continue;
    }
    ({ run } = standing);
    const { status, artifacts = [] } = a2aTaskOf(standing);
    for (const artifact of artifacts)
      yield { artifactUpdate: { taskId, contextId, artifact, lastChunk: true } };
    const telling = JSON.stringify(status);
    if (telling !== told) yield { statusUpdate: { taskId, contextId, status } };
    told = telling;
    if (isLast(standing)) return;
  }
}
