import {
  type CallReply,
  type Json,
  parseTracePointer,
  Payload,
  Refusal,
  ResolveShape,
  TRACE_OPS,
  type TracePlace,
  tracePointer,
  TraceSearchShape,
  type TraceSource,
} from '#contracts';
import { type Address, argsOf } from '#engine';
import type { Commons, Space } from '../commit/space.js';
import { Reading } from './reading.js';
import { resolve } from './resolve.js';
import { searchByText } from './search.js';
import { searchByVector } from './vector-search.js';

/**
 * A reading holds its message's place among a partition's deliveries, and one that goes beyond its own run can wait
 * long for the archive or for embeddings. So few of those are under way at once that other replies always pass.
 */
const MAX_FAR_READINGS = 16;
const farReadings = new WeakMap<Commons, number>();

/** Its sender is given no verdict, and so asks again. */
export const PUT_OFF = 'ceiling-reached';

/** Answers a task's `trace.resolve` or `trace.search`, once its trace shows what it was given. Throws a refusal. */
export async function readTrace(space: Space, address: Address, call: CallReply): Promise<Json> {
  const reading = await Reading.of(space, address);
  if (call.op === TRACE_OPS.search) {
    const query = argsOf(TraceSearchShape, call);
    const search = query.by === 'vector' ? searchByVector : searchByText;
    const isFar = query.by === 'vector' || query.scope === 'runs';
    const items = await inTurn(space, isFar, () => search(reading, query));
    await record(space, address, call, query, items);
    return { items } as unknown as Json;
  }
  const place = placeIn(argsOf(ResolveShape, call).pointer);
  const resolved = await inTurn(space, !reading.isNear(place.run), () => resolve(reading, place));
  await record(space, address, call, tracePointer(place), resolved instanceof Refusal ? [] : [resolved]);
  if (resolved instanceof Refusal) throw resolved;
  return resolved as unknown as Json;
}

async function inTurn<Value>({ commons }: Space, isFar: boolean, read: () => Promise<Value>): Promise<Value> {
  if (!isFar) return read();
  const underWay = (): number => farReadings.get(commons) ?? 0;
  if (underWay() >= MAX_FAR_READINGS) throw new Refusal(PUT_OFF, 'Too many readings are under way.');
  farReadings.set(commons, underWay() + 1);
  return read().finally(() => farReadings.set(commons, underWay() - 1));
}

async function record(
  space: Space,
  { run, seq }: Address,
  { key, op }: CallReply,
  asked: object,
  sources: TraceSource[],
): Promise<void> {
  const found = sources.map(({ pointer }) => pointer.$pointer);
  const command = {
    type: 'trace-read',
    attempt: seq,
    key,
    op,
    args: Payload.of(asked as Json),
    found,
  } as const;
  const refusal = await space.loop.execute(run, command, (settled) => settled.refusal);
  if (refusal) throw refusal;
}

function placeIn(pointer: Json): TracePlace {
  const place = parseTracePointer(pointer);
  if (!place) throw new Error('A pointer that passed its check cannot be read.');
  return place;
}
