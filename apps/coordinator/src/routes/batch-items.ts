import {
  type Json,
  type Mistake,
  Opaque,
  Optional,
  parseJson,
  rules,
  type RunView,
  StartRequestShape,
  traceContextIn,
} from '#contracts';
import type { Patience } from '#control';
import type { Call } from '../http/call.js';
import { checked } from '../http/checks.js';

class ItemShape {
  @Opaque() start?: Json;
  @Optional(rules.KEY) idempotencyKey?: string;
  @Opaque() traceparent?: Json;
  @Optional(rules.KEY) run?: string;

  static crossCheck({ start, run, idempotencyKey }: ItemShape): Mistake[] {
    if ((start === undefined) === (run === undefined))
      return [{ path: 'start', message: 'Give exactly one of start and run.' }];
    return run !== undefined && idempotencyKey !== undefined
      ? [{ path: 'idempotencyKey', message: 'idempotencyKey goes only with start.' }]
      : [];
  }
}

/** What it rejects with concerns this line alone. */
export async function answerItem(
  { namespace: { runs }, actor, caller, trace }: Call,
  line: string,
  patience: Patience | undefined,
): Promise<{ run: RunView; replayed?: true | undefined }> {
  const item = checked(ItemShape, parseJson(line, 'The item'), 'The item');
  const { start, run: id, idempotencyKey, traceparent } = item;
  if (id !== undefined) {
    await caller.checkMayRead(id);
    return { run: await (patience ? runs.waitWith(id, patience) : runs.get(id)) };
  }
  const request = checked(StartRequestShape, start, 'The request');
  const principal = caller.principalFor(request);
  const options = { idempotencyKey, trace: traceContextIn(traceparent) ?? trace, actor, principal };
  const { run, isRepeat } = await runs.start(request, options, patience);
  return { run, replayed: isRepeat || undefined };
}
