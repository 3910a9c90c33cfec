import { AsyncLocalStorage } from 'node:async_hooks';
import { isObject, type Json, quoted, TaskError } from '#contracts';
import { Keys } from './keys.js';
import { payloadOrThrow } from './to-payload.js';
import type { Turn } from './turn.js';

/** Stands for a step that gave nothing, which JSON has no word for. */
const UNDEFINED = { $undefined: true };

const restore = (saved: Json | undefined): unknown =>
  isObject(saved) && saved.$undefined === true && Object.keys(saved).length === 1 ? undefined : saved;

/** The step whose work the running code belongs to. It has a `turn` until that work has ended. */
const currentStep = new AsyncLocalStorage<{ key: string; turn?: Turn }>();

/** The key of this turn's step that the caller is inside of, if any. */
export function enclosingStep(turn: Turn): string | undefined {
  const step = currentStep.getStore();
  return step?.turn === turn ? step.key : undefined;
}

/** `task.step` for one attempt. */
export class Checkpoints {
  private readonly keys = new Keys('step');

  constructor(private readonly turn: Turn) {}

  step(key: string, work: () => unknown): Promise<unknown> {
    return this.turn.work('step', async () => {
      this.keys.claim(key);
      const { saved } = this.turn.task;
      if (saved && Object.hasOwn(saved, key)) return restore(saved[key]);
      const value = await this.run(key, work);
      return restore(await this.save(key, value === undefined ? UNDEFINED : value));
    });
  }

  private async run(key: string, work: () => unknown): Promise<unknown> {
    const step: { key: string; turn?: Turn } = { key, turn: this.turn };
    try {
      return await currentStep.run(step, work);
    } catch (error) {
      this.keys.release(key);
      throw error;
    } finally {
      step.turn = undefined;
    }
  }

  private async save(key: string, value: unknown): Promise<Json> {
    const { context, task } = this.turn;
    const payload = payloadOrThrow(value, `step(${quoted(key)})`, context.limits);
    const checkpoint = { type: 'checkpoint', id: task.id, token: task.token, key } as const;
    const { verdict, error } = await this.turn.ask(checkpoint, payload);
    if (verdict === 'accepted') return JSON.parse(payload.text) as Json;
    const message = `The step ${quoted(key)} was not saved: ${error?.message ?? 'it was refused.'}`;
    throw new TaskError(message, { code: error?.code, retryable: false });
  }
}
