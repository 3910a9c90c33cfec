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
import type { Space } from '../commit/space.js';
import { Reading } from './reading.js';
import { resolve } from './resolve.js';
import { search } from './search.js';

/** Answers a task's `trace.resolve` or `trace.search`, once its trace shows what it was given. Throws a refusal. */
export async function readTrace(space: Space, address: Address, call: CallReply): Promise<Json> {
  const { key, op } = call;
  const record = async (args: object, sources: TraceSource[]): Promise<void> => {
    const found = sources.map(({ pointer }) => pointer.$pointer);
    const command = {
      type: 'trace-read',
      attempt: address.seq,
      key,
      op,
      args: Payload.of(args as Json),
      found,
    } as const;
    const refusal = await space.loop.execute(address.run, command, (settled) => settled.refusal);
    if (refusal) throw refusal;
  };
  const reading = await Reading.of(space, address);
  if (op === TRACE_OPS.search) {
    const query = argsOf(TraceSearchShape, call);
    const items = await search(reading, query);
    await record(query, items);
    return { items } as unknown as Json;
  }
  const place = placeIn(argsOf(ResolveShape, call).pointer);
  const resolved = await resolve(reading, place);
  await record({ pointer: tracePointer(place) }, resolved instanceof Refusal ? [] : [resolved]);
  if (resolved instanceof Refusal) throw resolved;
  return resolved as unknown as Json;
}

function placeIn(pointer: Json): TracePlace {
  const place = parseTracePointer(pointer);
  if (!place) throw new Error('A pointer that passed its check cannot be read.');
  return place;
}
