import { type ChannelModel, connect } from 'amqplib';
import type { StepKind } from '../../contender.js';
import type { Payload } from '../../work.js';

export const TASKS = 'tasks';
export const REPLIES = 'replies';
export const VERDICTS = 'amq.rabbitmq.reply-to';

export interface Task {
  id: number;
  kind: StepKind;
  input: Payload;
}

export type Reply =
  | { type: 'ack'; id: number; nonce: string }
  | { type: 'result'; id: number; output: Payload };

export interface Verdict {
  id: number;
  verdict: 'go' | 'accepted';
}

export const connectTo = (url: string): Promise<ChannelModel> => connect(url, { noDelay: true });
export const encode = (message: unknown): Buffer => Buffer.from(JSON.stringify(message));
export const decode = (content: Buffer): unknown => JSON.parse(content.toString());
