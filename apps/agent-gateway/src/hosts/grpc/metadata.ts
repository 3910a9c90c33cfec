import { Metadata } from '@grpc/grpc-js';
import type { Field } from '#definitions';
import type { Task } from '#sdk';
import { fixedHeaders, timeHeaders, traceHeaders } from '../headers.js';
import type { Variables } from '../variables.js';

/** gRPC's own, and those that take bytes. */
const RESERVED_KEY = /^(?:grpc-.*|muster-.*|.*-bin|user-agent)$/i;

export const fixedMetadata = (field: Field, variables: Variables): Record<string, string> =>
  fixedHeaders(field, variables, RESERVED_KEY);

export function metadataFor(task: Task, fixed: Record<string, string>): Metadata {
  const metadata = new Metadata();
  for (const [key, value] of Object.entries({ ...fixed, ...traceHeaders(task), ...timeHeaders(task) }))
    metadata.set(key, value);
  return metadata;
}
