import { mistakeIn, quoted, rules, TaskError } from '#contracts';

/** The keys of one kind that an attempt has used. A key is all that ties a record to the code that made it. */
export class Keys {
  private readonly used = new Set<string>();

  constructor(private readonly kind: 'step' | 'request') {}

  claim(key: string): void {
    const { kind } = this;
    if (!rules.CHECKPOINT_KEY.accepts(key)) {
      const { message } = mistakeIn(`A ${kind}'s key`, key, rules.CHECKPOINT_KEY);
      throw new TaskError(message, { retryable: false });
    }
    if (this.used.has(key)) {
      const message = `The ${kind} key ${quoted(key)} is used twice in one attempt. Give each ${kind} its own.`;
      throw new TaskError(message, { retryable: false });
    }
    this.used.add(key);
  }

  /** For a key under which nothing was recorded, so that the handler may try again. */
  release(key: string): void {
    this.used.delete(key);
  }
}
