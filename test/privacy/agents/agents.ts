import { setTimeout as pause } from 'node:timers/promises';
import { defineAgent } from 'muster-bus';

/** Repeats what it is given in every way that an agent can. Its first attempt fails. */
export const parrot = defineAgent({
  name: 'parrot',
  async run({ email }: { email: string }, task) {
    task.progress(`Looking at ${email}`);
    await task.step(`note on ${email}`, () => ({ about: email }));
    await task.mail.send('tell', { to: 'reader', body: { email } });
    await task.mail.send('copy', { to: '@client', body: email });
    await task.topics.publish('announce', 'people.seen', { email });
    const pointer = await task.note(`why ${email}`, { thought: `${email} seems known.` });
    // Often enough to be a leak.
    for (let times = 0; times < 3; times++)
      await task.tool(`find ${email}`, { email }, () => ({ account: email }));
    await task.recordTool({ tool: 'call', args: email, error: { message: `${email} is away.` } });
    // What it reads comes back masked, and is repeated too.
    task.progress([await task.trace.resolve(pointer), await task.trace.search(email)]);
    // Progress is sent a little later, and is dropped if the attempt ends first.
    await pause(300);
    if (task.attempt === 1) throw new Error(`There is no account for ${email}.`);
    return { greeting: `Dear ${email}`, length: email.length };
  },
});

export const reader = defineAgent({
  name: 'reader',
  run: (_input: unknown, task) => task.mail.unread.map(({ body }) => JSON.stringify(body)),
});

export const refuser = defineAgent({
  name: 'refuser',
  run(input: unknown) {
    throw new Error(`I won't take ${JSON.stringify(input)}.`);
  },
});
