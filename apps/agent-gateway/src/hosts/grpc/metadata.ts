import { Metadata } from '@grpc/grpc-js';
import { HEADERS, quoted } from '#contracts';
import type { Field } from '#definitions';
import type { Task } from '#sdk';
import { describeTask } from '../describe-task.js';
import type { Variables } from '../variables.js';

const KEY = /^[a-z\d_.-]{1,255}$/i;
/** Muster's, gRPC's and HTTP/2's own, and those that take bytes. */
const RESERVED_KEY =
  /^(?:grpc-.*|muster-.*|.*-bin|traceparent|te|host|content-type|user-agent|connection|keep-alive|proxy-connection|transfer-encoding|upgrade)$/i;
const VALUE = /^[ -~]{0,8192}$/;

/** Reads `metadata`. Its messages never repeat a value. */
export function fixedMetadata(field: Field, variables: Variables): Record<string, string> {
  if (!field.isMap) return field.expected('a map', {});
  return Object.fromEntries(
    field.members.map(([key, member]) => {
      if (!KEY.test(key))
        member.report('A key holds only letters, digits, hyphens, underscores and dots.', 'key');
      else if (RESERVED_KEY.test(key)) member.report(`The key ${quoted(key)} is reserved.`, 'key');
      const value = variables.text(member);
      if (!VALUE.test(value))
        member.report('Its value must be one line of up to 8192 printable ASCII characters.');
      return [key, value];
    }),
  );
}

export function metadataFor(task: Task, fixed: Record<string, string>): Metadata {
  const { traceparent, hlc, timeoutMs } = describeTask(task).context;
  const entries = {
    ...fixed,
    [HEADERS.traceparent]: traceparent,
    [HEADERS.hlc]: hlc,
    'muster-timeout-ms': String(timeoutMs),
  };
  const metadata = new Metadata();
  for (const [key, value] of Object.entries(entries)) if (value !== undefined) metadata.set(key, value);
  return metadata;
}
