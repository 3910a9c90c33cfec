import { defineAgent } from 'muster-bus';

/** Says where it ran. With `hangsOn`, it never ends on that instance. */
export default defineAgent({
  name: 'coder',
  run: ({ hangsOn }: { hangsOn?: string }) =>
    hangsOn === process.env.MUSTER_INSTANCE ? new Promise(() => undefined) : process.env.MUSTER_INSTANCE,
});
