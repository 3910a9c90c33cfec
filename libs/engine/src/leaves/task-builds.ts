import { type Failure, failure, quoted } from '#contracts';
import type { Recorder } from '../kernel/recorder.js';
import { isRetired } from '../policy/builds.js';

/** Why this build must leave the task to another. A run's pin lapses when its build is retired. */
export function reasonToPassOver(
  { run, context: { policy } }: Recorder,
  agent: string,
  build: string | undefined,
): Failure | undefined {
  if (isRetired(policy, agent, build))
    return failure('wrong-build', `The build ${quoted(build ?? '')} of ${agent} is retired.`);
  const pinned = run.pinnedBuilds?.get(agent);
  if (pinned === undefined || pinned === build || isRetired(policy, agent, pinned)) return undefined;
  return failure('wrong-build', `The run is pinned to the build ${quoted(pinned)} of ${agent}.`);
}
