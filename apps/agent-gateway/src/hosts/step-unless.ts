import type { Task } from '#sdk';

class Unsaved<Value> extends Error {
  constructor(readonly value: Value) {
    super('This value is not to be saved.');
  }
}

/**
 * `task.step`, except that a value which `isFinal` is not saved. A final answer may turn out to break its contract,
 * and the next attempt must then get a new one.
 */
export async function stepUnless<Value>(
  task: Task,
  key: string,
  work: () => Promise<Value>,
  isFinal: (value: Value) => boolean,
): Promise<Value> {
  try {
    return await task.step(key, async () => {
      const value = await work();
      if (isFinal(value)) throw new Unsaved(value);
      return value;
    });
  } catch (error) {
    if (error instanceof Unsaved) return error.value as Value;
    throw error;
  }
}
