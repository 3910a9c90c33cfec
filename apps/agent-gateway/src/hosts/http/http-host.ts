import type { Json } from '#contracts';
import { read } from '#definitions';
import type { Task } from '#sdk';
import { settle } from '../answer.js';
import { flatTask } from '../describe-task.js';
import { withTaskErrors } from '../failure.js';
import { timeHeaders } from '../headers.js';
import type { Host } from '../host.js';
import { parseAnswerBytes } from '../text.js';
import { Endpoint } from './endpoint.js';

/** `kind: Http`: posts JSON for each attempt, and takes JSON back. */
export const host: Host = (keys, site) => {
  const endpoint = new Endpoint(keys, site);
  const method = keys.optional('method', read.oneOf('POST', 'PUT', 'PATCH')) ?? 'POST';
  const mode = keys.optional('mode', read.oneOf('plain', 'envelope')) ?? 'plain';

  async function exchange(body: unknown, task: Task): Promise<Json> {
    const response = await endpoint.fetchFor(task)(endpoint.url, {
      method,
      headers: {
        ...timeHeaders(task),
        accept: 'application/json',
        'content-type': 'application/json',
        // A step's path can hold what a header can't.
        'idempotency-key': encodeURI(Buffer.from(task.idempotencyKey).toString()),
      },
      body: JSON.stringify(body),
      signal: task.signal,
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    return bytes.length === 0 ? null : parseAnswerBytes(bytes, 'The response');
  }

  const envelope = async (input: unknown, task: Task): Promise<unknown> =>
    settle(await exchange({ input, task: flatTask(task) }, task), task, site.variables);
  return {
    run: withTaskErrors(site, 'http-failed', mode === 'plain' ? exchange : envelope),
    tellsTask: mode === 'envelope',
  };
};
