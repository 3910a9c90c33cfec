import { isObject, messageOf, TaskError } from '#contracts';
import type { Hosted, Site } from './host.js';

const MAX_WRAPPINGS = 8;

/** Client libraries wrap what their `fetch` throws. This finds it again. */
export function taskErrorWithin(thrown: unknown): TaskError | undefined {
  let error = thrown;
  for (let depth = 0; depth < MAX_WRAPPINGS && isObject(error); depth++) {
    if (error instanceof TaskError) return error;
    error = error.cause ?? (isObject(error.data) ? error.data.cause : undefined);
  }
  return undefined;
}

/** Has a handler fail only with a `TaskError` that holds no secret. `code` is for what a library throws of its own. */
export const withTaskErrors =
  ({ variables }: Site, code: string, run: Hosted['run']): Hosted['run'] =>
  (input, task) =>
    run(input, task).catch((thrown: unknown) => {
      const known = taskErrorWithin(thrown);
      throw new TaskError(variables.hide(messageOf(known ?? thrown)), known ?? { code });
    });
