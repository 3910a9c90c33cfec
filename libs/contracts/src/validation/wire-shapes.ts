import { MAX_DURATION_MS } from '../duration.js';
import type { Failure } from '../errors.js';
import type { Json, JsonObject } from '../json.js';
import type { Declaration, TaskMessage, Usage, Verdict, WorldModel } from '../wire.js';
import {
  ARRAY,
  BOOLEAN,
  CHECKPOINT_KEY,
  integer,
  KEY,
  label,
  MESSAGE,
  number,
  OBJECT,
  oneOf,
  PLAIN_NAME,
  recordOf,
  STRING,
  TIMESTAMP,
} from './rules.js';
import { Nested, Opaque, Optional, Required } from './shape.js';

export const MAX_ERROR_CODE_LENGTH = 64;
export const MAX_SLOTS = 1_000_000;
const MAX_SOURCES = 100;

/** Far above any honest figure, and low enough that sums of them stay finite. */
export const MAX_USAGE = 1e12;
const AMOUNT = number(0, MAX_USAGE);
const MILLISECONDS = number(0, MAX_DURATION_MS);
export const ATTEMPT_ID = label(1024);

export class UsageShape implements Usage {
  @Optional(AMOUNT) inputTokens?: number;
  @Optional(AMOUNT) outputTokens?: number;
  @Optional(AMOUNT) costUsd?: number;
}

export class DeclarationShape implements Declaration {
  @Optional(number(0, 1)) confidenceScore?: number;
  @Optional(KEY) sourceVersion?: string;
  @Optional(TIMESTAMP) expirationTimestamp?: string;
}

export class WorldModelShape implements WorldModel {
  @Optional(MESSAGE) rules?: string;
  @Optional(recordOf(KEY, MAX_SOURCES)) sources?: Record<string, string>;
}

class ErrorShape implements Partial<Failure> {
  @Optional(label(MAX_ERROR_CODE_LENGTH)) code?: string;
  @Optional(STRING) message?: string;
}

// The shapes below repeat `id` and `token`, because class-validator takes half as long again over a subclass.

export class AckShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Required(KEY) nonce!: string;
  @Required(KEY) hash!: string;
  @Optional(KEY) instance?: string;
  @Optional(KEY) build?: string;
}

export class NackShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Nested(ErrorShape) error?: Partial<Failure>;
  @Optional(MILLISECONDS) retryAfterMs?: number;
  @Optional(BOOLEAN) holdGate?: boolean;
  @Optional(KEY) nonce?: string;
}

export class FailureShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Nested(ErrorShape) error?: Partial<Failure>;
  @Optional(MILLISECONDS) retryAfterMs?: number;
  @Optional(BOOLEAN) holdGate?: boolean;
  @Optional(BOOLEAN) retryable?: boolean;
  @Nested(UsageShape) usage?: Usage;
}

export class HeartbeatShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Nested(UsageShape) usage?: Usage;
}

export class ProgressShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Nested(UsageShape) usage?: Usage;
  @Opaque() data?: Json;
}

export class CheckpointShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Required(CHECKPOINT_KEY) key!: string;
  @Opaque() value?: Json;
}

export class ResultShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Opaque() output?: Json;
  @Nested(DeclarationShape) declaration?: Declaration;
  @Nested(UsageShape) usage?: Usage;
  @Nested(WorldModelShape) worldModel?: WorldModel;
}

export class HandoffShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Required(KEY) to!: string;
  @Optional(KEY) nonce?: string;
  @Opaque() input?: Json;
  @Nested(UsageShape) usage?: Usage;
  @Nested(WorldModelShape) worldModel?: WorldModel;
}

export class SuspendShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Required(OBJECT) requests!: JsonObject;
  @Optional(KEY) nonce?: string;
  @Nested(UsageShape) usage?: Usage;
}

export class CallShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Required(CHECKPOINT_KEY) key!: string;
  @Required(KEY) op!: string;
  @Opaque() args?: Json;
}

export class HelloShape {
  @Optional(PLAIN_NAME) namespace?: string;
  @Required(PLAIN_NAME) agent!: string;
  @Required(KEY) instance!: string;
  @Optional(KEY) build?: string;
  @Optional(integer(0, MAX_SLOTS)) slots?: number;
  @Optional(integer(0, Number.MAX_SAFE_INTEGER)) clockMs?: number;
  @Optional(BOOLEAN) affinity?: boolean;
  @Optional(MESSAGE) reloadError?: string;
  @Nested(WorldModelShape) worldModel?: WorldModel;
}

export class TaskShape implements Partial<TaskMessage> {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) token!: string;
  @Required(KEY) run!: string;
  @Required(MESSAGE) step!: string;
  @Required(integer(1, Number.MAX_SAFE_INTEGER)) attempt!: number;
  @Required(MESSAGE) idempotencyKey!: string;
  @Opaque() input?: Json;
  @Required(MILLISECONDS) leaseMs!: number;
  @Required(MILLISECONDS) timeoutMs!: number;
  @Optional(KEY) contract?: string;
  @Optional(OBJECT) authority?: TaskMessage['authority'];
  @Optional(BOOLEAN) sensitive?: boolean;
  @Optional(BOOLEAN) shadow?: boolean;
  @Optional(OBJECT) saved?: JsonObject;
  @Optional(OBJECT) answers?: TaskMessage['answers'];
  @Optional(OBJECT) brief?: TaskMessage['brief'];
  @Optional(ARRAY) roster?: TaskMessage['roster'];
  @Optional(BOOLEAN) hasAdvisor?: boolean;
  @Optional(OBJECT) promised?: TaskMessage['promised'];
  @Optional(OBJECT) crew?: TaskMessage['crew'];
  @Optional(OBJECT) needs?: JsonObject;
  @Optional(OBJECT) feedback?: TaskMessage['feedback'];
  @Optional(ARRAY) instructions?: Json[];
  @Optional(ARRAY) mail?: TaskMessage['mail'];
  @Optional(ARRAY) topics?: TaskMessage['topics'];
  @Optional(ARRAY) history?: TaskMessage['history'];
  @Optional(OBJECT) retrospective?: TaskMessage['retrospective'];
}

export class VerdictShape {
  @Required(ATTEMPT_ID) id!: string;
  @Required(KEY) type!: string;
  @Optional(KEY) nonce?: string;
  @Optional(CHECKPOINT_KEY) key?: string;
  @Required(oneOf(['go', 'stop', 'accepted', 'refused', 'reload', 'drain'])) verdict!: Verdict['verdict'];
  @Opaque() result?: Json;
  @Nested(ErrorShape) error?: Partial<Failure>;
}
