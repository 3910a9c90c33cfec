import { HEADERS, quoted } from '#contracts';
import type { Field } from '#definitions';
import type { Task } from '#sdk';
import type { Variables } from './variables.js';

const KEY = /^[a-z\d_.-]{1,255}$/i;
/** Muster's and HTTP's own. */
const RESERVED_KEY =
  /^(?:muster-(?:hlc|timeout-ms|shadow)|traceparent|te|host|content-(?:type|length)|connection|expect|keep-alive|proxy-connection|transfer-encoding|upgrade)$/i;
const VALUE = /^[ -~]{0,8192}$/;

/** Its messages never repeat the value. */
export function headerValue(field: Field, variables: Variables): string {
  const value = variables.text(field);
  if (!VALUE.test(value))
    field.report('Its value must be one line of up to 8192 printable ASCII characters.');
  return value;
}

/** Reads the headers that go with each call. */
export function fixedHeaders(field: Field, variables: Variables, reserved?: RegExp): Record<string, string> {
  if (!field.isMap) return field.expected('a map', {});
  return Object.fromEntries(
    field.members.map(([key, member]) => {
      if (!KEY.test(key))
        member.report('A key holds only letters, digits, hyphens, underscores and dots.', 'key');
      else if (RESERVED_KEY.test(key) || reserved?.test(key))
        member.report(`The key ${quoted(key)} is reserved.`, 'key');
      return [key, headerValue(member, variables)];
    }),
  );
}

/** For any server: the attempt's trace, and whether it is a shadow. */
export const traceHeaders = ({ traceparent, shadow }: Task): Record<string, string> => ({
  ...(traceparent && { [HEADERS.traceparent]: traceparent }),
  ...(shadow && { 'muster-shadow': 'true' }),
});

/** Only for a server that may have been written for Muster. Another fleet's API would refuse them. */
export const timeHeaders = ({ hlc, timeoutMs }: Task): Record<string, string> => ({
  ...(hlc && { [HEADERS.hlc]: hlc }),
  'muster-timeout-ms': String(timeoutMs),
});
