import { createRequire } from 'node:module';
import { loadSync, type MethodDefinition } from '@grpc/proto-loader';
import type { Task } from '#sdk';
import { invalidReply, parseAnswerJson } from '../answer.js';
import { describeTask } from '../describe-task.js';

const PROTO = createRequire(import.meta.url).resolve('muster-bus/proto/muster/agent/v1/agent.proto');

interface Timestamp {
  seconds?: number;
  nanos?: number;
}

/** What the server did not set is absent. */
export interface RunResponse {
  outputJson?: string;
  failure?: object;
  usage?: object;
  confidenceScore?: number;
  sourceVersion?: string;
  expirationTimestamp?: Timestamp;
  worldModel?: object;
  toolCallsJson?: string;
  notesJson?: string;
}

const definitions = loadSync(PROTO, { longs: Number, defaults: false });
export const { Run: RUN } = definitions['muster.agent.v1.AgentService'] as unknown as {
  Run: MethodDefinition<object, RunResponse, object, RunResponse>;
};

export function requestOf(agent: string, input: unknown, task: Task): object {
  const { identity, briefing } = describeTask(task);
  return {
    agent,
    inputJson: JSON.stringify(input),
    task: { ...identity, briefingJson: JSON.stringify(briefing) },
  };
}

export function answerOf(response: RunResponse): object {
  const {
    outputJson,
    failure,
    usage,
    confidenceScore,
    sourceVersion,
    expirationTimestamp: expiry,
    worldModel,
  } = response;
  const declaration = {
    confidenceScore,
    sourceVersion,
    expirationTimestamp: expiry && formatTimestamp(expiry),
  };
  return {
    output: outputJson === undefined ? undefined : parseAnswerJson(outputJson, 'output_json'),
    error: failure,
    usage,
    declaration: Object.values(declaration).some((claim) => claim !== undefined) ? declaration : undefined,
    worldModel,
    toolCalls: response.toolCallsJson
      ? parseAnswerJson(response.toolCallsJson, 'tool_calls_json')
      : undefined,
    notes: response.notesJson ? parseAnswerJson(response.notesJson, 'notes_json') : undefined,
  };
}

function formatTimestamp({ seconds = 0, nanos = 0 }: Timestamp): string {
  const date = new Date(seconds * 1000 + Math.floor(nanos / 1e6));
  const year = date.getUTCFullYear();
  if (year >= 1 && year <= 9999) return date.toISOString();
  throw invalidReply(`expiration_timestamp is not in the years 1 to 9999: it has ${seconds} seconds.`);
}
