import { read } from '#definitions';
import type { Task } from '#sdk';
import { flatTask } from '../describe-task.js';
import { withTaskErrors } from '../failure.js';
import type { Host } from '../host.js';
import { Endpoint, readUrl } from '../http/endpoint.js';
import { Conversation } from './conversation.js';
import { discover } from './discover.js';
import { Remote } from './remote.js';

/** `kind: A2a`: gives each task to a remote agent, at the address that its card names. */
export const host: Host = (keys, site) => {
  const origins = keys.optional(
    'origins',
    read.setOf((field) => readUrl(field, site.variables).origin),
  );
  const endpoint = new Endpoint(keys, site, origins);
  const skill = keys.optional('skill', read.text);
  const tellsTask = keys.optional('mode', read.oneOf('plain', 'envelope')) === 'envelope';

  async function run(input: unknown, task: Task): Promise<unknown> {
    const { card, client } = await discover(endpoint, task);
    // The briefing can hold a thread, mail and authority, which an outside agent gets only if the file says so.
    const metadata = { skill, muster: tellsTask ? { task: flatTask(task) } : undefined };
    return new Conversation(new Remote(client, card, task), task, metadata).run(input);
  }

  return { run: withTaskErrors(site, 'a2a-failed', run), tellsTask };
};
