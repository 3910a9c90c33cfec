// Agents import this on every start. Take only types from the libs that load amqplib, ioredis or Nest.
export {
  type Act,
  type Answer,
  type Authority,
  type BlobRef,
  type Brief,
  type Colleague,
  type CrewBriefing,
  type Declaration,
  type Feedback,
  type Health,
  type Json,
  type JsonObject,
  type Logger,
  type MailMessage,
  type Resolved,
  type Retrospective,
  TaskError,
  type TaskErrorOptions,
  type ThreadTurn,
  type ToolCall,
  type TopicMessage,
  type TraceHit,
  type TracePointer,
  type TraceSearch,
  type Usage,
} from '#contracts';
export type {
  BlobSource,
  Letter,
  Subtask,
  Task,
  TaskBlobs,
  TaskMail,
  TaskTopics,
  TaskTrace,
  ToolReport,
  WaitOptions,
} from '#worker';
export type { AgentContract } from './agent-contract.js';
export { type Agent, type AgentOptions, defineAgent } from './define-agent.js';
export { type AgentWorker, startWorker, type WorkerOptions } from './worker/start-worker.js';
export * from './client/index.js';
