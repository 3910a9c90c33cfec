import { MAX_DURATION_MS } from '../duration.js';
import type { Failure } from '../errors.js';
import type { Json } from '../json.js';
import { MAX_SEARCH_HITS, parseTracePointer, type ToolCall, type TraceSearch } from '../notes.js';
import { MAX_SEARCH_TEXT_LENGTH } from '../search.js';
import { BOOLEAN, integer, KEY, label, number, oneOf, type Rule, text } from './rules.js';
import { Nested, Opaque, Optional, Required } from './shape.js';
import { MAX_ERROR_CODE_LENGTH } from './wire-shapes.js';

const POINTER: Rule = {
  expected: 'a pointer such as { "$pointer": "RUN#12/result" }, or its text',
  accepts: (value) => parseTracePointer(value) !== undefined,
};

const WORDS: Rule = {
  expected: `some words, in at most ${MAX_SEARCH_TEXT_LENGTH} characters`,
  accepts: (value) => text(MAX_SEARCH_TEXT_LENGTH).accepts(value) && /[\p{L}\p{N}]/u.test(String(value)),
};

class ToolErrorShape implements Partial<Failure> {
  @Optional(label(MAX_ERROR_CODE_LENGTH)) code?: string;
  @Optional(text(Infinity)) message?: string;
}

export class ToolCallShape implements ToolCall {
  @Required(KEY) tool!: string;
  @Opaque() args?: Json;
  @Opaque() result?: Json;
  @Nested(ToolErrorShape) error?: Partial<Failure>;
  @Optional(number(0, MAX_DURATION_MS)) durationMs?: number;
  @Optional(BOOLEAN) poll?: boolean;
}

export class NoteShape {
  @Opaque() note?: Json;
}

export class ResolveShape {
  @Required(POINTER) pointer!: Json;
}

export class TraceSearchShape implements TraceSearch {
  @Required(WORDS) text!: string;
  @Optional(oneOf(['text', 'vector'])) by?: TraceSearch['by'];
  @Optional(oneOf(['run', 'runs'])) scope?: TraceSearch['scope'];
  @Optional(integer(1, MAX_SEARCH_HITS)) limit?: number;
}
